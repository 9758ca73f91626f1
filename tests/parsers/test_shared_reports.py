"""Real reports, against what is known to be in them."""

import json
from collections import Counter

import pytest

from triage_bot.parsers.inputs import read_reports
from triage_bot.pipeline import diagnose


def test_the_premerge_mail(shared):
    found = diagnose(read_reports([shared / "reports/premerge-mail.txt"]))
    checks = [check for test in found.tests for check in test.checks]
    assert (len(found.tests), found.totals.passed) == (4, 168194)
    assert Counter(check.kind for check in checks) == {"NEXT": 26}
    assert {check.drift for check in checks} == {"reg-count", "inserted-line"}
    assert "predicate register" in found.tests[0].hints[0]


@pytest.mark.parametrize("suffix", ["log", "xml"])
def test_nvptx_is_classed_as_labelled(shared, suffix):
    labels = json.loads((shared / "reports/drift/NVPTX.labels.json").read_text())["tests"]
    found = diagnose(read_reports([shared / f"reports/drift/NVPTX.{suffix}.gz"]))
    assert {t.path: t.failure for t in found.tests} == {p: v["failure"] for p, v in labels.items()}


def test_the_catalogue(shared):
    folder = shared / "reports/catalogue"
    expected = {t["name"]: t for t in json.loads((folder / "expected.json").read_text())["failing"]}
    files = sorted(folder.glob("lit*.gz"))
    assert files
    for file in files:
        tests = diagnose(read_reports([file])).tests
        assert {test.name for test in tests} == set(expected), file.name
        for test in tests:
            want = expected[test.name]
            internal = want.get("status_internal_shell") if "internal" in file.name else None
            assert test.status == (internal or want["status"])
            if "-s." in file.name:
                continue  # without -v, lit prints names and statuses only
            errors = want["errors"][: want.get("errors_visible", {}).get(file.name.split(".")[0])]
            assert test.truncated == (len(errors) < len(want["errors"]))
            assert (test.path, test.run_line) == (
                f"llvm/test/{want['path']}",
                want["failing_run_line"],
            )
            assert [
                (c.file and c.file.removeprefix("llvm/test/"), c.line, c.prefix, c.kind)
                for c in test.checks
            ] == [(e["file"], e["line"], e["prefix"], e["kind"]) for e in errors], (file, test.name)
            assert all(
                e["message"].endswith(c.message) for e, c in zip(errors, test.checks, strict=True)
            )
