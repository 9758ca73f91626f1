"""What holds for every page, in Chromium."""

import re

import pytest

from tests.render import showcase
from tests.render.examples import REVIEW, WITH_BUILD_ERROR, appended
from triage_bot.render.html import render_html
from triage_bot.render.nightly import render_nightly_html
from triage_bot.render.nightly_links import Links
from triage_bot.render.review_html import render_review_html

MARKUP = '""></style></title><img id=bad src=x onerror=alert(1)><script>alert(1)</script>&amp;'
PHONE = 360


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    return showcase.month(tmp_path_factory.mktemp("month"), days=6)


@pytest.fixture(params=["run", "review", "nightly"])
def page_with(request, summary):
    """A page, with some text after each string that it is given."""
    if request.param == "run":
        return lambda text: render_html(
            appended(WITH_BUILD_ERROR, text), subject=text, links={text: f"x/{text}"}, patches_at=""
        )
    if request.param == "review":
        return lambda text: render_review_html(
            appended(REVIEW, text), subject=text, source_url="https://x.invalid"
        )
    return lambda text: render_nightly_html(appended(summary, text), Links("https://x.invalid"))


def test_markup_stays_text(show, page_with):
    tags = "[...document.querySelectorAll('*')].map(element => element.tagName)"
    expected = show(page_with(re.sub('[<>"&]', "_", MARKUP))).evaluate(tags)
    page = show(page_with(MARKUP))
    assert page.evaluate(tags) == expected
    assert page.inner_text("body").count(MARKUP) > 20


def test_the_policy_allows_only_our_script(visit):
    html = render_html(WITH_BUILD_ERROR)
    page = visit(html.replace("</body>", "<script>document.title = 'ran'</script></body>"))
    assert page.is_visible("form.filters")
    assert page.title() != "ran"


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
