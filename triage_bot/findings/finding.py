"""One thing that a stage found."""

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class Finding:
    """Each kind says, where it is defined, what its `texts` and `numbers` are."""

    kind: Enum  # from one of the other files of this folder
    texts: tuple[str, ...] = ()  # names and quoted lines, never a sentence of ours
    numbers: tuple[int, ...] = ()
    run_line: int | None = None  # the RUN line's number in the test file
    function: str | None = None
    line: int | None = None  # in the test file
