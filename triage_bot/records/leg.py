"""What one job of the Action found, for the job that writes the comment."""

from dataclasses import dataclass

from triage_bot.records.triage import Triage


@dataclass(frozen=True)
class Leg:
    name: str  # the runner's system and processor: `Linux X64`
    passed: bool
    triage: Triage | None  # None if its results could not be read
    artifact_url: str | None
    has_advisor: bool  # the checkout has LLVM's premerge advisor, which skips some legs
    advised: bool  # the advisor judged this leg's failures
    already_failing: tuple[str, ...]  # by `name_key`, as the advisor says
