"""The failing legs of a matrix, which share one comment.

Each leg downloads the list that earlier legs uploaded, and uploads it again with its own entry.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from triage_bot.records.triage import Triage
from triage_bot.render.groups import Group, grouped
from triage_bot.render.markdown import code, link
from triage_bot.render.overview import headline


@dataclass(frozen=True)
class FailingLeg:
    name: str  # the runner's system and processor: `Linux X64`
    comment: str  # as it would be with no other leg
    headline: str
    artifact_url: str | None
    urgency: int  # the place in `Group` of its most urgent test; 0 is wrong code

    @classmethod
    def of(cls, name: str, triage: Triage, comment: str, artifact_url: str | None) -> "FailingLeg":
        urgency = min(map(list(Group).index, grouped(triage)), default=len(Group))
        return cls(name, comment, headline(triage), artifact_url, urgency)


_LEGS = TypeAdapter(list[FailingLeg])


def read_legs(file: Path) -> list[FailingLeg]:
    return _LEGS.validate_json(file.read_bytes()) if file.exists() else []


def write_legs(file: Path, legs: list[FailingLeg]) -> None:
    file.write_bytes(_LEGS.dump_json(legs))


def shared_comment(legs: Sequence[FailingLeg]) -> tuple[str, str]:
    """The most urgent leg's name, and its comment with a line for each other leg.

    Legs mostly fail alike, so a whole comment for each would say the same twice.
    """
    first, *others = sorted(legs, key=lambda leg: (leg.urgency, leg.name))
    if not others:
        return first.name, first.comment
    title, _, rest = first.comment.partition("\n\n")
    lines = [f"That is on {code(first.name)}. Other jobs fail too:\n"]
    lines += [f"- {link(code(leg.name), leg.artifact_url)}: {leg.headline}." for leg in others]
    return first.name, "\n\n".join([title, "\n".join(lines), rest])
