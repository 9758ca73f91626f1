"""Puts runs that tested one commit of a branch in one place, whenever each of them ran."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from triage_bot.history.outcomes import base_of, branch_name, position
from triage_bot.storage.records import PastRun, Run


def with_base_times(runs: Sequence[PastRun]) -> list[PastRun]:
    """Gives a `base_time` to those that name a commit and lack one. `runs` are oldest first."""
    branches: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for past in runs:
        branches[past.run.repository, branch_name(past.run.branch)].append(past.run)
    times = {branch: _commit_times(its_runs) for branch, its_runs in branches.items()}

    def dated(past: PastRun) -> PastRun:
        run = past.run
        time = times[run.repository, branch_name(run.branch)].get(base_of(run), run.at)
        if run.base_time or time == position(run):
            return past
        return replace(past, run=replace(run, base_time=time))

    return list(map(dated, runs))


def _commit_times(runs: Sequence[Run]) -> dict[str | None, datetime]:
    """A commit's own time if any run gives it, and else the time of the first run on it."""
    given = {base_of(run): run.base_time for run in runs if run.base_time}
    times = {base_of(run): run.at for run in reversed(runs)} | given
    times.pop(None, None)
    # The branch's own runs show the order of their commits, which these times must keep.
    following = None
    for commit in reversed(dict.fromkeys(run.commit for run in runs if run.pr is None)):
        if following and commit not in given and times[commit] > following:
            times[commit] = following - timedelta(seconds=1)
        following = times[commit]
    return times
