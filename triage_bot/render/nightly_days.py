"""The list of days, and the way from one day to the next."""

from collections.abc import Collection, Mapping
from datetime import date

from triage_bot.render.pages import environment


def render_days(headlines: Mapping[date, str | None], runs: Mapping[date, tuple[int, int]]) -> str:
    """The service's /nightly/. `runs` holds each day's runs, and how many of them failed."""
    days = [(day, headline, *runs.get(day, (0, 0))) for day, headline in headlines.items()]
    most = max((total for _, _, total, _ in days), default=0)
    return environment.get_template("nightly_days.html").render(days=days, most=most)


def with_navigation(page: str, day: date, days: Collection[date], folder: str = "./") -> str:
    """A page is stored before the next day exists, so its links to others are added when served."""
    navigation = environment.get_template("nightly_navigation.html").render(
        before=max((other for other in days if other < day), default=None),
        after=min((other for other in days if other > day), default=None),
        folder=folder,
    )
    return page.replace("<body>", f"<body>\n{navigation}", 1)
