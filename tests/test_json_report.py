import json
from dataclasses import make_dataclass
from datetime import date

import pytest

from tests.render.examples import REVIEW, TRIAGE
from triage_bot.records import json_report
from triage_bot.records.json_report import read_document


def test_what_is_written_is_read_back():
    assert json_report.from_json(json_report.to_json(TRIAGE)) == TRIAGE
    assert json_report.review_from_json(json_report.review_to_json(REVIEW)) == REVIEW


@pytest.mark.parametrize(
    "kind", [list[str], dict[str, int], int | str, int | str | None, date, tuple[int, bytes], tuple]
)
def test_a_field_of_an_unknown_type_is_our_error_whatever_the_text(kind):
    with pytest.raises(NotImplementedError, match="no reader"):
        read_document(make_dataclass("Record", [("field", kind, None)]), "{}")


@pytest.mark.parametrize("value", [[], {"tests": "a"}, {"tests": [{}]}, {"truncated": 1}])
def test_other_json_is_refused(value):
    with pytest.raises(ValueError, match=r"expected|not a Triage"):
        json_report.from_json(json.dumps(value))
