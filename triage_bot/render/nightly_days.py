"""The list of days, and the way from one day to the next."""

from collections.abc import Collection, Sequence
from datetime import date

from triage_bot.render.pages import environment


def render_days(days: Sequence[tuple[date, str | None, int, int]], today: date) -> str:
    """The service's /nightly/. Each day comes with its headline, its runs and its failed runs."""
    most = max((total for _, _, total, _ in days), default=0)
    return environment.get_template("nightly_days.html").render(days=days, most=most, today=today)


def with_navigation(
    page: str, day: date, days: Collection[date], folder: str = "./", today: date | None = None
) -> str:
    """A page is stored before the next day exists, so its links to others are added when served."""
    navigation = environment.get_template("nightly_navigation.html").render(
        before=max((other for other in days if other < day), default=None),
        after=min((other for other in days if other > day), default=None),
        folder=folder,
        unfinished=day == today,
    )
    return page.replace("<body>", f"<body>\n{navigation}", 1)
