"""A job on its way from an event to a comment."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from triage_bot.forge.events import Event
from triage_bot.forge.runs import Run
from triage_bot.records.triage import Gap

# Tries before a job goes on without a file, and before a refusal or a bug counts as an error.
FEW_TRIES = 3
# Tries before an outage counts as an error. With the waits between them, over an hour.
MANY_TRIES = 14


class Step(StrEnum):
    LOCATE = "locate"
    CHOOSE = "choose"
    ANALYSE = "analyse"
    PUBLISH = "publish"
    REVIEW = "review"
    POST_REVIEW = "post-review"
    FINISH = "finish"
    DONE = "done"


class Lack(StrEnum):
    """What a degraded result lacks."""

    COMMIT = "commit"  # git did not give the tested commit, so there is no fix
    RESULTS = "results"  # a failed job's test results
    DOWNLOAD = "download"  # another file, such as the CI step's fixes
    TIME = "time"  # the time budget ran out
    # As a triage's or a review's `gaps`
    ERROR = "error"
    LIMIT = "limit"
    UNREAD = "unread"

    @classmethod
    def of(cls, gaps: Sequence[Gap]) -> "Lack | None":
        """The first, which is an error of ours if there is one."""
        return cls(gaps[0].value) if gaps else None


@dataclass(frozen=True)
class Analysed:
    """What an analysis leaves beside the stored triage or review."""

    run_id: str  # or the review's id; "" if the analysis was stopped
    suggestable: tuple[str, ...] = ()  # fixed tests that are the same file in head and merge
    lacks: Lack | None = None
    trouble: str | None = None  # why it lacks that, if another try may go better
    why_none: str | None = None  # why nothing was stored
    out_of_time: bool = False  # so a review is worth a longer try


@dataclass(frozen=True)
class Job:
    """What one step leaves for the next. Only `event` must stay readable by later releases."""

    event: Event
    since: datetime
    step: Step = Step.LOCATE
    pull: int | None = None  # None for a run on a branch
    run: Run | None = None
    analysed: Analysed | None = None
    outcome: str | None = None
    failures: int = 0
    reached_analysis: bool = False  # in any try
    wait: float = 0  # seconds before the next step
    stalled: bool = False  # an earlier try held its slot for long, and did not get through

    @property
    def turn(self) -> str:
        """Jobs with the same `turn` are taken one at a time, in order.

        All stalled jobs have the same until they publish, so together they hold at most one slot.
        """
        if self.stalled and self.step in (Step.CHOOSE, Step.ANALYSE, Step.REVIEW):
            return "stalled"
        return f"{self.event.repository}#{self.pull or 'branches'}"
