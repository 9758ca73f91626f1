"""A day's summary as Markdown, as JSON, and as one page that loads nothing."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from triage_bot.render.groups import count
from triage_bot.render.markdown import code, prose, table
from triage_bot.render.pages import environment
from triage_bot.summary import Count, Day, SlowTest, Summary

SCHEMA = 1
# Together these keep the Markdown within a GitHub comment's 65,536 characters.
_ROWS = 10
_CELL = 160
_PAGE_ROWS = 200
_COMMIT = re.compile("[0-9a-f]{7,64}")

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class _Figure:
    label: str
    value: str
    usual: str | None  # over the earlier days that had runs
    daily: Sequence[float]
    share: bool = False


def render_nightly_json(summary: Summary) -> str:
    def plain(value: object) -> object:
        return value.isoformat() if isinstance(value, date) else vars(value)

    document = {"schema": SCHEMA, **vars(summary.today), **vars(summary)}
    return json.dumps(document, default=plain, indent=1, ensure_ascii=False) + "\n"


def render_nightly_html(summary: Summary, *, public_url: str | None = None) -> str:
    """With the service's `public_url`, each broken test links to its latest run."""
    return environment.get_template("nightly.html").render(
        summary=summary,
        headline=_headline(summary),
        figures=_figures(summary),
        breakdowns=_breakdowns(summary),
        public_url=public_url,
        rows=_PAGE_ROWS,
        percent=_percent,
        seconds=_seconds,
    )


def render_nightly_markdown(summary: Summary, *, public_url: str | None = None) -> str:
    """With the service's `public_url`, it links to the day's page."""
    parts = [f"## Tests on {summary.today.date} (UTC)", _headline(summary)]
    if summary.today.runs:
        parts += _sections(summary)
        if public_url:
            parts.append(f"[Charts and whole lists]({public_url}/nightly/{summary.today.date})")
    return "\n\n".join(filter(None, parts)) + "\n"


def _headline(summary: Summary) -> str:
    today, broken = summary.today, len(summary.broken_on_main)
    tests = count(broken, "test")
    if not today.runs:
        still = f" When main last ran, {tests} {'was' if broken == 1 else 'were'} broken."
        return "No runs were recorded on this day." + (still if broken else "")
    if broken:
        main = f"{tests} {'is' if broken == 1 else 'are'} broken on main."
    elif summary.main_recorded:
        main = "No test is known to be broken on main."
    else:
        main = "No run of main is on record."
    return f"{main} {today.failing_runs:,} of {count(today.runs, 'run')} failed."


def _figures(summary: Summary) -> list[_Figure]:
    today, earlier = summary.today, [day for day in summary.days[:-1] if day.runs]

    def daily(label: str, of: Callable[[Day], int]) -> _Figure:
        mean = f"{sum(map(of, earlier)) / len(earlier):,.1f}" if earlier else None
        usual = mean and mean.removesuffix(".0")
        return _Figure(label, f"{of(today):,}", usual, list(map(of, summary.days)))

    def verified(days: Sequence[Day]) -> str | None:
        failures = sum(day.failures for day in days)
        return _percent(sum(day.verified for day in days) / failures) if failures else None

    shares = [day.verified / (day.failures or 1) for day in summary.days]
    return [
        daily("Runs", lambda day: day.runs),
        daily("Failing pull requests", lambda day: day.failing_pull_requests),
        daily("Test failures", lambda day: day.failures),
        _Figure("With a verified fix", verified([today]) or "–", verified(earlier), shares, True),
    ]


def _breakdowns(summary: Summary) -> dict[str, tuple[Count, ...]]:
    every = {
        "check kind": summary.by_kind,
        "drift": summary.by_drift,
        "target": summary.by_target,
        "platform": summary.by_platform,
    }
    return {title: counts for title, counts in every.items() if counts}


def _sections(summary: Summary) -> list[str]:
    window = f"{len(summary.days)} days"
    breakdowns = [
        f"- By {title}: "
        + ", ".join(f"{_text(each.name)} {each.count:,}" for each in counts[:_ROWS])
        for title, counts in _breakdowns(summary).items()
    ]
    return [
        _table(
            None,
            ("", "This day", f"Usual over {window}"),
            _figures(summary),
            lambda figure: (figure.label, figure.value, figure.usual or "–"),
        ),
        _table(
            "Broken on main",
            ("Test", "Last good", "First bad", "Since"),
            summary.broken_on_main,
            lambda test: (
                _text(test.name),
                _commit(test.last_good),
                _commit(test.first_bad),
                f"{test.since:%Y-%m-%d %H:%M}",
            ),
        ),
        _table(
            f"Flaky over {window}",
            ("Test", "Rate", "Failures"),
            summary.flaky,
            lambda t: (_text(t.name), _percent(t.rate), f"{t.failures:,} in {t.runs:,} runs"),
        ),
        "\n".join(["### Failures", *breakdowns]) if breakdowns else "",
        _table(
            "Causes that hit most pull requests",
            ("Cause", "Pull requests", "Tests"),
            summary.causes,
            lambda cause: (
                prose(cause.title, _CELL),
                f"{cause.pull_requests:,}",
                f"{cause.tests:,}",
            ),
        ),
        _table(
            f"Brittle over {window}",
            ("Test", "Pull requests that it failed for mechanical reasons"),
            summary.brittle,
            lambda test: (_text(test.name), f"{test.pull_requests:,}"),
        ),
        _slow_table("Got slower", summary.slower),
        _slow_table("Slowest", summary.slowest),
    ]


def _slow_table(title: str, tests: Sequence[SlowTest]) -> str:
    def row(test: SlowTest) -> tuple[str, ...]:
        times = (test.seconds, test.usual_seconds, test.neighbours_seconds)
        return (_text(test.name), *map(_seconds, times), prose("; ".join(test.suspects), _CELL))

    suspects = ["Suspects"] if any(test.suspects for test in tests[:_ROWS]) else []
    return _table(title, ("Test", "Time", "Usually", "Neighbours", *suspects), tests, row)


def _table(
    title: str | None,
    heads: Sequence[str],
    items: Sequence[_Item],
    row: Callable[[_Item], Sequence[str]],
) -> str:
    if not items:
        return ""
    header = f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|"
    lines = [f"### {title}"] if title else []
    lines.append(table(header, [list(row(item)[: len(heads)]) for item in items[:_ROWS]]))
    if len(items) > _ROWS:
        lines.append(f"\nAnd {len(items) - _ROWS:,} more.")
    return "\n".join(lines)


def _text(text: str) -> str:
    return code(text if len(text) <= _CELL else f"{text[: _CELL // 2]}…{text[-_CELL // 2 :]}")


def _commit(commit: str | None) -> str:
    if commit is None:
        return "unknown"
    return commit[:12] if _COMMIT.fullmatch(commit) else _text(commit)  # GitHub links a bare hash


def _percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    if 0 < share < 0.1 or 0.99 < share < 1:
        return f"{min(max(share, 0.0001), 0.9999):.2%}"
    return f"{share:.0%}"


def _seconds(seconds: float | None) -> str:
    return "–" if seconds is None else f"{seconds:,.{2 if seconds < 1 else 1}f} s"
