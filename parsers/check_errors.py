"""One error of FileCheck's, as its readers yield it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from .records import Kind

NOTES = (
    "scanning from here",
    "possible intended match here",
    "'next' match was here",
    "previous match ended here",
    "non-matching line after previous match is here",
    "found here",
)
SCANNING, INTENDED, MATCHED, PREVIOUS, NON_MATCHING, FOUND = NOTES

# `-NEXT`, `-COUNT-3`
_KIND_SUFFIX = re.compile(r"-(NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT)(?:-\w++)?$")
_COUNT_SUFFIX = re.compile(r"(?<=-COUNT)-\d++$")


class Category(Enum):
    MISMATCH = auto()
    VARIABLE = auto()  # often only follows from a mismatch
    SYNTAX = auto()
    USAGE = auto()
    EMPTY_INPUT = auto()


class InputLine(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class FileCheckError:
    category: Category
    message: str
    file: str | None = None
    line: int | None = None
    prefix: str | None = None
    kind: Kind | None = None
    pattern: str | None = None
    notes: Mapping[str, InputLine] = field(default_factory=dict)


def split_label(label: str, prefixes: Sequence[str]) -> tuple[str, Kind | None]:
    """`GFX12-NEXT` as prefix and kind; no kind for one that FileCheck does not know."""
    if label in prefixes:
        return label, Kind.PLAIN
    for prefix in sorted(prefixes, key=len, reverse=True):
        if label.startswith((f"{prefix}-", f"{prefix}_")):
            suffix = _KIND_SUFFIX.match(label, len(prefix))
            misspelt = suffix and suffix[1] != "COUNT" and suffix[0] != f"-{suffix[1]}"
            if suffix and not misspelt:
                return prefix, Kind(suffix[1])
            if misspelt or label[len(prefix) + 1 :] in Kind.__members__:
                return prefix, None
    prefix, _, last = _COUNT_SUFFIX.sub("", label).rpartition("-")
    if prefix and last in Kind.__members__ and last != "PLAIN":
        return prefix, Kind(last)
    return label, Kind.PLAIN
