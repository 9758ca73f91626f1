"""The page for an address at which there is nothing: why, and where to go from there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from urllib.parse import quote

from triage_bot.render.groups import count
from triage_bot.render.pages import environment


@dataclass(frozen=True)
class Missing:
    title: str
    why: str
    links: Mapping[str, str] = field(default_factory=dict)  # by label, from the service's root


ADDRESS = Missing(
    "There is no page at this address",
    "The bot's comment on a pull request links to its run and its review.",
)


def stored(what: str, retention_days: int) -> Missing:
    """`what` is "run" or "review"."""
    command = "/triage review" if what == "review" else "/triage"
    return Missing(
        f"This {what} is not on record",
        f"A {what} is kept for {count(retention_days, 'day')}, so it may be older than that, or the"
        f" address is incomplete. To get a new one, comment `{command}` on the pull request.",
    )


def patch(run: str) -> Missing:
    return Missing(
        "This run has no such patch",
        "A patch that would be empty is left out. The run's page lists those that it has.",
        {"The run's page": f"runs/{quote(run, safe='', errors='replace')}"},
    )


def day(asked: str, days: Collection[date]) -> Missing:
    try:
        wanted = date.fromisoformat(asked)
    except ValueError:
        return Missing("That is not a day", "Write a day as in `/nightly/2026-03-10`.")
    nearest = sorted(sorted(days, key=lambda other: abs(other - wanted))[:2])
    return Missing(
        f"There is no summary of {wanted}",
        "No run is on record for that UTC day.",
        {f"Tests on {other}": f"nightly/{other}" for other in nearest},
    )


def render_missing(missing: Missing, root: str) -> str:
    return environment.get_template("missing.html").render(missing=missing, root=root)
