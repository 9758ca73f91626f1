"""The model as JSON, and back. docs/json.md is its reference."""

import json
from collections.abc import Callable
from dataclasses import is_dataclass
from enum import Enum, EnumMeta
from functools import cache, partial
from importlib import import_module
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from triage_bot.records.triage import Crash, Triage

if TYPE_CHECKING:  # `show` and `apply` start sooner without it
    from triage_bot.records.review import DiffReview

SCHEMA = 1

_R = TypeVar("_R")


def to_json(triage: Triage) -> str:
    return document({**vars(triage), "by_kind": triage.by_kind, "complete": triage.complete})


def review_to_json(review: "DiffReview") -> str:
    return document({**vars(review), "complete": review.complete})


def document(fields: dict[str, object]) -> str:
    text = json.dumps({"schema": SCHEMA, **fields}, default=_fields, indent=1, ensure_ascii=False)
    # A test's byte that is not UTF-8 is a lone surrogate, and this writes JSON's escape for it.
    return text.encode(errors="backslashreplace").decode() + "\n"


def write_record(record: object) -> str:
    """For `read_document`, and for no other reader."""
    return json.dumps(record, default=_fields)


def _fields(record: object) -> object:
    if isinstance(record, Enum):  # the kind of a finding: `semantics.Semantic.TOO_LARGE`
        return f"{type(record).__module__.rpartition('.')[2]}.{record}"
    if isinstance(record, Crash):
        return {"pass": record.pass_, "function": record.function}
    return vars(record)


def from_json(text: str | bytes) -> Triage:
    return read_document(Triage, text)


def review_from_json(text: str | bytes) -> "DiffReview":
    from triage_bot.records.review import DiffReview

    return read_document(DiffReview, text)


def parsed(text: str | bytes) -> Any:
    """pydantic's own parser refuses a lone surrogate."""
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def read_document(kind: type[_R], text: str | bytes) -> _R:
    """Raises ValueError. Fields that a later release added get their defaults in older text."""
    read = _reader(cast(type, kind))
    try:
        record: _R = read(parsed(text))
    except (TypeError, AttributeError) as error:
        raise ValueError(f"not a {kind.__name__}: {error}") from None
    return record


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    """Checks a value's type, and makes a record of it. pydantic would double `show`'s time."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind in (str, int, float, bool):
        return partial(_checked, kind)
    if isinstance(kind, EnumMeta):
        return _kind_of_finding if kind is Enum else kind
    if origin in (UnionType, Union) and parts[1:] == (NoneType,):
        read = _reader(parts[0])
        return lambda value: None if value is None else read(value)
    if origin is tuple and parts[1:] == (...,):
        read = _reader(parts[0])
        return lambda value: tuple(map(read, _checked(list, value)))
    if origin is tuple:
        readers = list(map(_reader, parts))
        return lambda value: tuple(
            read(item) for read, item in zip(readers, _checked(list, value), strict=True)
        )
    if is_dataclass(kind) and isinstance(kind, type):
        # `pass_` is `pass`, as `_fields` writes it.
        fields = {n.rstrip("_"): (n, _reader(hint)) for n, hint in get_type_hints(kind).items()}
        return lambda value: kind(
            **{fields[k][0]: fields[k][1](item) for k, item in value.items() if k in fields}
        )
    # Not a ValueError, which would have a sound file called damaged, and replaced.
    raise NotImplementedError(f"no reader for a field of type {kind}")


def _kind_of_finding(text: str) -> Any:
    module, kinds, name = text.split(".")
    return getattr(getattr(import_module(f"triage_bot.findings.{module}"), kinds), name)


def _checked(kind: type, value: Any) -> Any:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ValueError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value
