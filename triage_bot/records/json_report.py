"""The model as JSON, and back. docs/json.md is its reference."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from triage_bot.records.review import DiffReview
from triage_bot.records.triage import Crash, Triage

if TYPE_CHECKING:
    from pydantic import TypeAdapter

SCHEMA = 1

_R = TypeVar("_R")


def to_json(triage: Triage) -> str:
    return document({**vars(triage), "by_kind": triage.by_kind, "complete": triage.complete})


def review_to_json(review: DiffReview) -> str:
    return document({**vars(review), "complete": review.complete})


def document(fields: dict[str, object]) -> str:
    text = json.dumps({"schema": SCHEMA, **fields}, default=_fields, indent=1, ensure_ascii=False)
    # A test's byte that is not UTF-8 is a lone surrogate, and this writes JSON's escape for it.
    return text.encode(errors="backslashreplace").decode() + "\n"


def _fields(record: object) -> dict[str, object]:
    if isinstance(record, Crash):
        return {"pass": record.pass_, "function": record.function}
    return vars(record)


def from_json(text: str | bytes) -> Triage:
    return read_document(Triage, text)


def review_from_json(text: str | bytes) -> DiffReview:
    return read_document(DiffReview, text)


def read_document(record: type[_R], text: str | bytes) -> _R:
    """Fields that a later release added are missing from older text, and get their defaults.

    Raises ValueError for other text.
    """
    try:
        fields = json.loads(text)  # pydantic's own parser refuses a lone surrogate
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    read: _R = _reader(cast(type, record)).validate_python(fields)
    return read


@cache
def _reader(record: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # slow to import, and replay only writes

    return TypeAdapter(record)
