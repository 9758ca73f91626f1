"""Group all failing tests into a few causes."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from triage_bot.model import Cause, FailingTest

if TYPE_CHECKING:
    from triage_bot.review.judge import Review


def find_causes(
    tests: Sequence[FailingTest], reviews: Mapping[str, "Review"], touched: Sequence[str] = ()
) -> tuple[Cause, ...]:
    """Every test in exactly one cause."""
    groups: dict[str, list[str]] = {}
    for test in tests:
        title = re.sub(r"\d+", "N", test.message or test.failure)
        groups.setdefault(title, []).append(test.name)
    return tuple(Cause(title, tuple(names)) for title, names in groups.items())
