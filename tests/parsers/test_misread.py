"""Small reports in the shapes that people really post, against the values in expected.json."""

import json
from pathlib import Path

import pytest

from tests import samples
from triage_bot.parsers.inputs import read_reports
from triage_bot.pipeline import diagnose, resolve
from triage_bot.records.json_report import to_json

FOLDER = Path(__file__).with_name("misread")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def fields(records, wanted):
    pairs = zip(records, wanted, strict=True)
    return [{key: record[key] for key in want} for record, want in pairs]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_report_as_posted(name):
    expected = json.loads(json.dumps(EXPECTED[name]))
    found = json.loads(to_json(resolve(diagnose(read_reports([FOLDER / name])))))
    for test, want in zip(found["tests"], expected["tests"], strict=True):
        assert want.pop("message_contains", "") in (test["message"] or "")
    assert fields(found["tests"], expected["tests"]) == expected["tests"]
    checks = [check for test in found["tests"] for check in test["checks"]]
    assert fields(checks, expected["filecheck_errors"]) == expected["filecheck_errors"]
    assert expected.get("title_contains", "") in found["causes"][0]["title"]
    for key in {"totals", "truncated"} & expected.keys():
        assert found[key] == expected[key]


@pytest.mark.parametrize("code", ['"code": null, ', ""])
def test_a_result_that_has_lost_its_code_is_not_dropped(code):
    tests = f'{{{code}"name": "LLVM :: a.ll", "output": ""}}, {{"code": "PASS", "name": "LLVM :: b.ll"}}'
    [test] = samples.triage(f'{{"tests": [{tests}]}}').tests
    assert (test.name, test.status) == ("LLVM :: a.ll", "UNRESOLVED")
