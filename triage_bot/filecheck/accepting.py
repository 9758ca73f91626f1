"""`--accept 'OLD=NEW'`: a rewrite of hand-written checks that the user says is intended."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from triage_bot.errors import TriageError

# The `=` of `a=b`, but not those of `%x = add` and `a\=b`
_SEPARATOR = re.compile(r"(?<![\\ ])=|(?<!\\)=(?! )")


class Rewrite(NamedTuple):
    old: str
    new: str

    def __str__(self) -> str:
        """As `read_rewrite` takes it."""
        return "=".join(_SEPARATOR.sub(r"\\=", side) for side in self)


def read_rewrite(text: str) -> Rewrite:
    sides = [side.replace("\\=", "=").strip() for side in _SEPARATOR.split(text)]
    if len(sides) != 2 or not sides[0] or not text.isprintable():
        raise TriageError(
            f"--accept takes OLD=NEW on one line, not {text!r}; write any other `=` as `\\=`"
        )
    return Rewrite(*sides)


def rewritten(text: str, rewrites: Iterable[Rewrite]) -> str:
    """Whole words only: `vector.extract` is not in `vector.extractelement`, nor `add` in `%add`.

    A dot may follow, so that `atom.cas` stands for `atom.cas.b32` too.
    """
    new = dict(rewrites)
    if not any(old in text for old in new):
        return text
    words = (
        r"(?<![\w%.])" * old[0].isalnum() + re.escape(old) + r"(?!\w)" * old[-1].isalnum()
        for old in sorted(new, key=len, reverse=True)
    )
    return re.sub("|".join(words), lambda match: new[match[0]], text)
