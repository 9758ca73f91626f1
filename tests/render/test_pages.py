"""The run page and the nightly page, in Chromium."""

import re
from dataclasses import fields, is_dataclass, replace
from enum import Enum

import pytest

from tests.render import showcase
from triage_bot.model import (
    Cause,
    Check,
    Compiler,
    FailingTest,
    Failure,
    Fix,
    FixState,
    Origin,
    Triage,
    Verdict,
)
from triage_bot.parsers.records import BuildError, Kind, Totals
from triage_bot.render.html import render_html
from triage_bot.render.nightly import render_nightly_html

MARKUP = '"></style></title><img id=bad src=x onerror=alert(1)><script>alert(1)</script>&amp;'
DIFF = "--- a/a.ll\n+++ b/a.ll\n@@ -1,2 +1,2 @@\n kept\n-; CHECK: old\n+; CHECK: new\n"
DESKTOP, PHONE = 1200, 360


def failing(name, *kinds, **rest):
    checks = tuple(Check("a.ll", 3, "CHECK", kind, "not found", "f", "a", "b") for kind in kinds)
    return FailingTest(name, "a.ll", ("Linux",), checks=checks, **rest)


def verified(review):
    return Fix(FixState.VERIFIED, review, ("update.py",), ("why",), "update.py a.ll", DIFF)


TRIAGE = Triage(
    totals=Totals(1200, 3, 5),
    tests=(
        failing("renumbered", Kind.NEXT, fix=verified(Verdict.MECHANICAL), reproduce="llc"),
        failing("longer", Kind.NEXT, Kind.DAG, fix=verified(Verdict.SUSPICIOUS), hints=("hint",)),
        failing("crashed", failure=Failure.CRASH, message="Cannot select"),
        failing("lucky", Kind.NOT, origin=Origin.FLAKY, origin_evidence="passed too"),
        failing("ungrouped", Kind.DAG),
    ),
    causes=(
        Cause("registers", ("renumbered", "longer"), "-a\n+b", files=("ISel.cpp",)),
        Cause("crash", ("crashed", "lucky"), command="llc a.ll"),
    ),
    build_errors=(BuildError("a.o", "error: no"),),
    compiler=Compiler.LOCAL,
)


def appended(value, text):
    """The same record, with `text` after each of its strings."""
    if is_dataclass(value):
        parts = {field.name: appended(getattr(value, field.name), text) for field in fields(value)}
        return replace(value, **parts)
    if isinstance(value, tuple):
        return tuple(appended(item, text) for item in value)
    return value + text if isinstance(value, str) and not isinstance(value, Enum) else value


@pytest.fixture(scope="module")
def browser():
    if not showcase.chromium():
        pytest.skip("needs chromium on PATH")
    with showcase.browser() as opened:
        yield opened


@pytest.fixture
def show(browser):
    """Opens a page without its own policy, which would hide a fault in the escaping."""
    context = browser.new_context(bypass_csp=True, offline=True)
    page, requests = context.new_page(), []
    page.on("request", lambda request: requests.append(request.url))

    def show(html, width=DESKTOP, scheme="light"):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.set_content(html)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        return page

    yield show
    context.close()
    assert requests == []


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    return showcase.month(tmp_path_factory.mktemp("month"), days=6)


@pytest.fixture(params=["run", "nightly"])
def page_with(request, summary):
    """Either page, with some text after each string that it is given."""
    if request.param == "run":
        return lambda text: render_html(
            appended(TRIAGE, text), subject=text, links={text: f"x/{text}"}
        )
    return lambda text: render_nightly_html(appended(summary, text), public_url="https://x.invalid")


def test_markup_stays_text(show, page_with):
    tags = "[...document.querySelectorAll('*')].map(element => element.tagName)"
    plain = show(page_with("plain"))
    expected, strings = plain.evaluate(tags), plain.inner_text("body").count("plain")
    page = show(page_with(MARKUP))
    assert page.evaluate(tags) == expected
    assert page.inner_text("body").count(MARKUP) == strings > 20


@pytest.mark.parametrize("text", ["", "W" * 200])
def test_a_phone_never_scrolls_sideways(show, page_with, text):
    page = show(page_with(text), PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE


def luminance(colour):
    channels = [int(channel) / 255 for channel in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks(show, page_with, scheme):
    pairs = show(page_with("x"), scheme=scheme).evaluate("""
        [...document.body.querySelectorAll('*')].filter(e => e.innerText).map(element => {
            let under = element;
            while (getComputedStyle(under).backgroundColor == 'rgba(0, 0, 0, 0)')
                under = under.parentElement;
            return [getComputedStyle(element).color, getComputedStyle(under).backgroundColor];
        })""")
    for text, background in {tuple(pair) for pair in pairs}:
        darker, lighter = sorted([luminance(text), luminance(background)])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (text, background)
        assert (luminance(background) < 0.5) == (scheme == "dark")


def test_filters_by_kind_and_verdict(show):
    page = show(render_html(TRIAGE))

    def choose(label):
        page.click(f"label[for={label}]")
        tests = page.locator("summary code:visible").all_inner_texts()
        return tests, page.locator("main h2:visible").count(), page.is_visible(".none")

    assert choose("kind-DAG") == (["longer", "ungrouped"], 2, False)
    assert choose("verdict-suspicious") == (["longer"], 1, False)
    assert choose("kind-crash") == ([], 0, True)
    assert choose("verdict-all") == (["crashed"], 1, False)
    assert choose("kind-all") == ([test.name for test in TRIAGE.tests], 3, False)
    assert choose("verdict-flaky") == (["lucky"], 1, False)


def test_diffs_are_coloured(show):
    diff = show(render_html(TRIAGE)).locator(".test .diff:has(.hunk)").first
    assert diff.inner_text().strip() == DIFF.strip()
    assert diff.locator("del, ins").all_inner_texts() == ["-; CHECK: old", "+; CHECK: new"]
    colours = diff.locator("code > *").evaluate_all(
        "lines => lines.slice(-3).map(line => getComputedStyle(line).backgroundColor)"
    )
    assert len(set(colours)) == 3


def test_the_nightly_page_charts_each_day(show, summary):
    page = show(render_nightly_html(summary))
    bars = page.locator("svg").first.locator("rect")
    heights = bars.evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().height)")
    runs = [day.runs for day in summary.days]
    assert [round(height / max(heights) * max(runs)) for height in heights] == runs
    assert showcase.BROKEN in page.inner_text("#broken")
    assert showcase.FLAKY in page.inner_text("#flaky")
    assert "96 -DAG checks" in page.inner_text("#slower")


def test_a_huge_run_gives_a_bounded_page():
    fix = replace(verified(Verdict.CHANGED), diff="+line\n" * 5000)
    html = render_html(Triage(tests=tuple(failing(f"t{n}", fix=fix) for n in range(400))))
    assert html.count("<ins>") == 40_000
    assert html.count("The patch has 4,900 more lines.") == 400


@pytest.mark.parametrize(
    ("triage", "heading"),
    [
        (Triage(Totals(3, 0, 0)), "No test failed"),
        (Triage(truncated=True), "No failure before the report ends"),
        (Triage(build_errors=TRIAGE.build_errors), "The build failed"),
        (Triage(Totals(failed=7), TRIAGE.tests[:1], truncated=True), "7 failing tests"),
    ],
)
def test_the_heading_claims_no_more_than_is_known(triage, heading):
    assert f"<h1>{heading}</h1>" in render_html(triage)
