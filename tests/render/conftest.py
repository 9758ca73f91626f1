import pytest

from tests.render import showcase


@pytest.fixture(scope="module")
def browser():
    if not showcase.chromium():
        pytest.skip("needs chromium on PATH")
    with showcase.browser() as opened:
        yield opened


@pytest.fixture
def show(browser):
    """Opens a page, unfolded, without its own policy, which would hide a fault in the escaping."""
    context = browser.new_context(bypass_csp=True, offline=True)
    page, requests = context.new_page(), []
    page.on("request", lambda request: requests.append(request.url))

    def show(html, width=1200, scheme="light"):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.set_content(html)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        return page

    yield show
    context.close()
    assert requests == []


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file, at an address, under its own policy."""
    context = browser.new_context(offline=True, viewport={"width": 1200, "height": 400})
    page, errors = context.new_page(), []
    page.on("pageerror", errors.append)

    def visit(html, address=""):
        (tmp_path / "report.html").write_text(html)
        page.goto("about:blank")
        page.goto((tmp_path / "report.html").as_uri() + address)
        return page

    yield visit
    context.close()
    assert errors == []
