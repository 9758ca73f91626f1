"""A day's summary as Markdown, as JSON, and as one page that loads nothing."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import TypeVar

from triage_bot.parsers.records import Kind
from triage_bot.records.summary import Break, Count, Day, SlowTest, Summary
from triage_bot.render.groups import count
from triage_bot.render.markdown import code, link, prose, table
from triage_bot.render.nightly_links import Links, is_hash
from triage_bot.render.overview import directive
from triage_bot.render.pages import environment
from triage_bot.render.text import some_of

SCHEMA = 1
# Together these keep the Markdown within a GitHub comment's 65,536 characters.
_ROWS = 10
_CELL = 160
_PAGE_ROWS = 200
_SHOWN_TESTS = 3  # of a break; the page folds the others
_NAMED_PULLS = 5
_FOLDED_TESTS = 2000
_NO_SERVICE = Links()
# For the JSON's names, where an LLVM developer would not know them.
_KINDS = {kind.value: directive(kind) for kind in Kind} | {
    "mismatch": "another FileCheck error",
    "tool-error": "a tool's error",
    "bad-check": "an invalid check",
    "xpass": "XPASS",
    "verify": "-verify",
    "unit": "unit test",
    "unknown": "not shown in the report",
}
_DRIFTS = {
    "reg-count": "number of registers",
    "inserted-line": "a new line",
    "removed-line": "a line is gone",
    "unknown": "not shown in the report",
}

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


def render_nightly_html(summary: Summary, links: Links = _NO_SERVICE) -> str:
    return environment.get_template("nightly.html").render(
        summary=summary,
        headline=_headline(summary),
        figures=_figures(summary),
        breakdowns=_breakdowns(summary),
        links=links,
        rows=_PAGE_ROWS,
        shown=_SHOWN_TESTS,
        folded=_FOLDED_TESTS,
        percent=_percent,
        seconds=_seconds,
    )


def render_nightly_markdown(summary: Summary, links: Links = _NO_SERVICE) -> str:
    """It links to no pull request, since GitHub would note each mention on that pull request."""
    parts = [f"## Tests on {summary.today.date} (UTC)", _headline(summary)]
    if summary.today.runs:
        parts += _sections(summary, links)
        if links.service:
            parts.append(f"[Charts and whole lists]({links.service}/nightly/{summary.today.date})")
    return "\n\n".join(filter(None, parts)) + "\n"


def state_of_main(summary: Summary) -> str:
    broken = len(summary.broken_on_main)
    unbuilt = any(not (each.tests or each.mended_at) for each in summary.breaks)
    mended = sum(bool(each.mended_at) for each in summary.breaks)
    tests = count(broken, "test")
    if not summary.today.runs:
        still = ["it did not build"] * unbuilt
        still += [f"{tests} {'was' if broken == 1 else 'were'} broken"] * bool(broken)
        return f"When main last ran, {' and '.join(still)}." if still else ""
    sentences = ["Main does not build."] * unbuilt
    if broken:
        sentences.append(f"{tests} {'is' if broken == 1 else 'are'} broken on main.")
    if mended:
        sentences.append(
            f"{count(mended, 'break')} of main {'was' if mended == 1 else 'were'} mended."
        )
    if summary.main_cut_short and not unbuilt:
        sentences.append("The last run of main was cut short.")
    if sentences:
        return " ".join(sentences)
    if summary.main_recorded:
        return "No test is known to be broken on main."
    return "No run of main is on record. Pull requests show no break."


def _headline(summary: Summary) -> str:
    today, main = summary.today, state_of_main(summary)
    if not today.runs:
        return f"No runs were recorded on this day. {main}".rstrip()
    cut = f", and {today.cut_short:,} {'was' if today.cut_short == 1 else 'were'} cut short"
    failed = f"{today.failing_runs:,} of {count(today.runs, 'run')} failed"
    return f"{main} {failed}{cut if today.cut_short else ''}."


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
    def worded(counts: Sequence[Count], words: dict[str, str]) -> tuple[Count, ...]:
        return tuple(Count(words.get(each.name, each.name), each.count) for each in counts)

    every = {
        "kind": worded(summary.by_kind, _KINDS),
        "difference": worded(summary.by_drift, _DRIFTS),
        "target": worded(summary.by_target, {"none": "not for one target"}),
        "platform": summary.by_platform,
    }
    return {title: counts for title, counts in every.items() if counts}


def _sections(summary: Summary, links: Links) -> list[str]:
    window = f"{len(summary.days)} days"
    breakdowns = [
        f"- By {title}: "
        + some_of([f"{_text(each.name)} {each.count:,}" for each in counts], _ROWS)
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
            ("What", "Last good", "First bad", "Since", "Good again", "Pull requests hit"),
            summary.breaks,
            lambda broken: _break_row(broken, links),
        ),
        _table(
            f"Flaky over {window}",
            ("Test", "Rate", "Failures"),
            summary.flaky,
            lambda t: (_text(t.name), _percent(t.rate), f"{t.failures:,} in {t.runs:,} runs"),
        ),
        "\n".join(["### Failures", *breakdowns]) if breakdowns else "",
        _table(
            "Causes that hit most pull requests, crashes first",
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


def _break_row(broken: Break, links: Links) -> tuple[str, ...]:
    def point(commit: str | None, time: datetime | None, absent: str) -> str:
        return _commit(commit) if commit else f"{time:%Y-%m-%d %H:%M}" if time else absent

    first = next(iter(broken.tests), None)
    page = links.run(broken.latest, first) if links.service or not first else None
    what = _text(first) if first else f"The build, at {_text(broken.build_error or '')}"
    what = link(what, page) if page and len(page) < 3 * _CELL else what
    what += f" and {len(broken.tests) - 1:,} more" if broken.tests[1:] else ""
    what += f"; {broken.passing_again:,} passing again" if broken.passing_again else ""
    bad = point(broken.first_bad, broken.since, "")
    since = f"{broken.since:%Y-%m-%d %H:%M}"
    suspects = links.suspects(broken)
    numbers = ", ".join(str(seen.pr) for seen in broken.pull_requests[:_NAMED_PULLS])
    witnesses = f" (inferred from {numbers}{', …' if broken.pull_requests[_NAMED_PULLS:] else ''})"
    return (
        what,
        point(broken.last_good, broken.last_good_at, "unknown"),
        bad if broken.last_good_at else f"{bad} or earlier",
        link(since, suspects) if suspects else since,
        point(broken.mended_by, broken.mended_at, "not yet"),
        f"{len(broken.pull_requests):,}{witnesses if broken.inferred else ''}",
    )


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


def _commit(commit: str) -> str:
    return commit[:12] if is_hash(commit) else _text(commit)  # GitHub links a bare hash


def _percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    if 0 < share < 0.1 or 0.99 < share < 1:
        return f"{min(max(share, 0.0001), 0.9999):.2%}"
    return f"{share:.0%}"


def _seconds(seconds: float | None) -> str:
    return "–" if seconds is None else f"{seconds:,.{2 if seconds < 1 else 1}f} s"
