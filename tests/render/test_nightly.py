import json
import re
from dataclasses import replace
from datetime import date

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from tests.render import showcase
from tests.render.test_pages import MARKUP, appended
from triage_bot.records.summary import Count, Day, Summary
from triage_bot.render.nightly import (
    render_nightly_html,
    render_nightly_json,
    render_nightly_markdown,
)
from triage_bot.render.nightly_links import Links

DAY = date(2026, 3, 10)


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    return showcase.month(tmp_path_factory.mktemp("month"), days=6)


def on_github(summary):
    markdown = render_nightly_markdown(summary)
    return cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)


def test_markdown_has_every_section(summary):
    markdown = render_nightly_markdown(summary, Links("https://bot.invalid"))
    assert re.findall("### (.*)", markdown) == [
        "Broken on main",
        "Flaky over 30 days",
        "Failures",
        "Causes that hit most pull requests, crashes first",
        "Brittle over 30 days",
        "Got slower",
        "Slowest",
    ]
    [broken] = summary.broken_on_main
    test = f"[`{broken.name}`](https://bot.invalid/runs/{broken.run}#LLVM::{showcase.BROKEN})"
    assert f"| {test} | {broken.last_good[:12]} | {broken.first_bad[:12]} |" in markdown
    assert markdown.endswith("(https://bot.invalid/nightly/2026-03-10)\n")


def test_figures_compare_with_earlier_days_that_had_runs():
    days = [(10, 4, 1), (0, 0, 0), (5, 4, 3), (20, 2000, 1)]
    summary = Summary(tuple(Day(DAY, runs, failures=all, verified=ok) for runs, all, ok in days))
    markdown = render_nightly_markdown(summary)
    assert "| Runs | 20 | 7.5 |" in markdown
    assert "| With a verified fix | 0.05% | 50% |" in markdown
    assert "No run of main is on record." in markdown


@pytest.mark.parametrize("text", [MARKUP, " ` | @someone #1 [a](b)\n\n# big ``"])
def test_markdown_keeps_text_as_text(summary, text):
    html = re.sub("<code>.*?</code>", "", on_github(appended(summary, text)))
    assert not re.search("<img|<script|<a |<h1|@someone|#1", html)
    assert html.count("<td>") == on_github(summary).count("<td>")


@pytest.mark.parametrize("text", ["`" * 5000, "|` a " * 1000])
def test_markdown_fits_in_a_comment(summary, text):
    long = appended(summary, text)
    lists = {name: items * 500 for name, items in vars(long).items() if isinstance(items, tuple)}
    assert len(render_nightly_markdown(replace(long, **lists))) < 65_000


def test_a_day_with_no_runs_is_short_and_true(summary):
    empty = Summary((Day(DAY),))
    assert render_nightly_markdown(empty) == (
        "## Tests on 2026-03-10 (UTC)\n\nNo runs were recorded on this day.\n"
    )
    assert "<section" not in render_nightly_html(empty)
    assert json.loads(render_nightly_json(empty))["runs"] == 0
    still = render_nightly_markdown(replace(empty, broken_on_main=summary.broken_on_main))
    assert still.endswith("on this day. When main last ran, 1 test was broken.\n")


def test_it_uses_filechecks_words_and_says_where_a_list_is_cut(summary):
    summary = replace(
        summary,
        by_kind=(Count("PLAIN", 2), Count("NEXT", 1)),
        by_target=(Count("none", 20), *(Count(f"T{n}", 1) for n in range(11))),
        causes=summary.causes[:1] * 230,
    )
    page, markdown = render_nightly_html(summary), render_nightly_markdown(summary)
    assert re.findall(r"<td>(CHECK[\w-]*|PLAIN|NEXT|none)<", page) == ["CHECK", "CHECK-NEXT"]
    assert "And 30 more." in page
    assert "And 220 more." in markdown and "`T8` 1 and 2 more" in markdown
