"""The model as JSON, and back. docs/json.md is its reference."""

import json
from functools import cache
from typing import TYPE_CHECKING

from triage_bot.records.triage import Crash, Triage

if TYPE_CHECKING:
    from pydantic import TypeAdapter

SCHEMA = 1


def to_json(triage: Triage) -> str:
    return document({**vars(triage), "by_kind": triage.by_kind})


def document(fields: dict[str, object]) -> str:
    text = json.dumps({"schema": SCHEMA, **fields}, default=_fields, indent=1, ensure_ascii=False)
    return text + "\n"


def _fields(record: object) -> dict[str, object]:
    if isinstance(record, Crash):
        return {"pass": record.pass_, "function": record.function}
    return vars(record)


def from_json(text: str | bytes) -> Triage:
    """Fields that a later release added are missing from older text, and get their defaults."""
    return _reader().validate_json(text)


@cache
def _reader() -> "TypeAdapter[Triage]":
    from pydantic import TypeAdapter  # slow to import, and replay only writes

    return TypeAdapter(Triage)
