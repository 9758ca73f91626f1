"""A run's page, in Chromium."""

import re
from dataclasses import replace

import pytest

from tests.render.examples import (
    AGAIN,
    DIFFERS,
    SOURCE,
    TESTED,
    TRIAGE,
    WITH_BUILD_ERROR,
    diff_of,
    failing,
    fixed,
    of,
)
from triage_bot.parsers.records import BuildError, Kind, Totals
from triage_bot.records.triage import (
    Behaviour,
    Blocks,
    Cause,
    Check,
    Drift,
    Semantics,
    Triage,
    Verdict,
)
from triage_bot.render import html
from triage_bot.render.addresses import address_of_cause, address_of_test
from triage_bot.render.comment import render_comment
from triage_bot.render.html import render_html

PAGE = render_html(TRIAGE, patches_at="")


def shown(page):
    names = page.locator(".test:visible > summary > code").all_inner_texts()
    return [name.removesuffix(".ll") for name in names]


def opened(page):
    return page.locator(".test[open] > summary > code").all_inner_texts()


def test_it_tells_the_comments_story(visit):
    page, comment = visit(PAGE), render_comment(TRIAGE).replace("**", "")
    assert f"## {page.inner_text('h1')}\n" in comment
    rows = [row.replace("\t", " | ") for row in page.locator(".overview tr").all_inner_texts()]
    assert "\n".join(f"| {row} |" for row in rows[1:]) in comment
    assert shown(page) == [
        "wrong", "crashed", "longer", "old-bug", "ungrouped", "partial", "by-hand", "tested",
        "renumbered", "lucky",
    ]  # fmt: skip
    assert "the IR gives i32 6, the new x86-64 code gives i32 0" in page.inner_text(".alarm")
    colours = page.locator(".tag.toned").evaluate_all("t => t.map(e => getComputedStyle(e).color)")
    assert colours[0] == colours[1] != colours[-1]  # a crash is as red as wrong code


def test_a_test_shows_its_evidence(show):
    page = show(PAGE)
    crash, wrong = (page.inner_text(f"[data-group={word}]") for word in ("crash", "wrong"))
    assert "in pass DAG->DAG Selection on function sine" in crash
    assert "define void @sine()" in page.inner_text("main")
    assert "build/bin/llc -O2" in wrong
    assert "update.py" not in wrong
    assert "tested under qemu on 24 inputs: g" in page.inner_text("[data-group=checked]")
    assert "get new check prefixes in tested.ll" in page.inner_text("body")


@pytest.mark.parametrize(
    "address", [address_of_test("LLVM :: A/partial.ll"), "#partial.ll", "#llvm/test/A/partial.ll"]
)
def test_an_address_opens_its_test(visit, address):
    page = visit(PAGE, address)
    assert opened(page) == ["partial.ll"]
    assert 0 <= page.locator(".test[open]").bounding_box()["y"] < 100


@pytest.mark.parametrize("name", ["c++ 100%", "a&group=crash", "日本#語"])
def test_any_name_has_an_address(visit, name):
    triage = replace(TRIAGE, tests=(*TRIAGE.tests, failing(name)))
    page = visit(render_html(triage), address_of_test(triage.tests[-1].name))
    assert opened(page) == [f"{name}.ll"]


def test_an_address_of_nothing_says_so(visit):
    for address in ("#absent.ll", "#group=timeout", "#cause-9", "#%"):
        assert visit(PAGE, address).inner_text(".narrowed").startswith("0 of 10 tests")


def test_filters_and_the_open_test_live_in_the_address(visit):
    page = visit(PAGE, address_of_cause(2))
    assert shown(page) == ["longer", "renumbered", "lucky"]
    page.select_option("[name=kind]", "NEXT")
    page.click("summary:has-text('renumbered')")
    assert page.url.endswith("#LLVM::A/renumbered.ll&cause=2&kind=NEXT")
    page.reload()
    assert (shown(page), opened(page)) == (["longer", "renumbered"], ["renumbered.ll"])
    page.click("text=Show all")
    page.wait_for_selector("[data-group=crash]")
    assert len(shown(page)) == 10
    page.click(".overview >> text=A tool crashes")
    page.wait_for_selector(".narrowed")
    assert shown(page) == ["crashed"]
    page.go_back()
    page.wait_for_selector(".narrowed", state="hidden")


def test_search_finds_tests_and_functions(visit):
    functions = failing("other", checks=(Check(function="srem_i128"),))
    page = visit(render_html(replace(TRIAGE, tests=(*TRIAGE.tests, functions))))
    page.fill("[name=search]", "LONG")
    assert (shown(page), page.url.partition("#")[2]) == (["longer"], "search=LONG")
    page.fill("[name=search]", "srem")
    assert shown(page) == ["other"]


def test_counts_and_examples_follow_the_filter(visit):
    tests = fixed("a", Verdict.CHANGED, Kind.DAG), fixed("b"), fixed("c"), fixed("d")
    cause = Cause("shared", tuple(test.name for test in tests), "-from b\n+to b")
    page = visit(render_html(Triage(tests=tests, causes=(cause,))))
    assert page.locator(".count").all_inner_texts() == ["4 tests"] * 2
    assert page.is_visible("text=from b")
    page.select_option("[name=kind]", "DAG")
    assert page.locator(".count").all_inner_texts() == ["1 test"] * 2
    assert not page.is_visible("text=from b")


def test_a_long_diff_goes_on_to_its_end(visit):
    diff = diff_of("a", "".join(f"-old {n}\n+new {n}\n" for n in range(600)))
    page = visit(render_html(of(fixed("a", Verdict.SUSPICIOUS, diff=diff))))
    assert not page.is_visible("text=new 599")
    page.click("text=The other 1,053 lines")
    assert "".join(page.locator(".diff:visible").all_text_contents()) == diff
    colours = page.locator(".diff span").evaluate_all(
        "lines => lines.slice(0, 3).map(line => getComputedStyle(line).color)"
    )
    assert len(set(colours)) == 3


def test_it_says_what_each_patch_is_and_how_to_apply(visit, tmp_path):
    page = visit(PAGE)
    assert page.inner_text("[data-apply]").endswith(f" apply < '{tmp_path}/fixes.patch'")
    listed = page.locator("li:has(a[href$='.patch'])").all_inner_texts()
    assert len(listed) == 5
    assert all(re.match(r"\S+\.patch \(\d tests?\): \w+ ", line) for line in listed)
    assert ".patch" not in visit(render_html(TRIAGE)).inner_text("body")


def test_when_served_the_command_downloads_the_patch(visit):
    page = visit("")
    page.route("**/*", lambda route: route.fulfill(body=served, content_type="text/html"))
    served = render_html(TRIAGE, patches_at="7/")
    page.goto("https://bot.invalid/runs/7")
    command = page.inner_text("[data-apply]")
    assert command.startswith("curl -fsSL 'https://bot.invalid/runs/7/fixes.patch' | git -C ")


def test_a_guess_of_filecheck_is_called_one():
    check = Check("a.ll", 3, "CHECK", Kind.NEXT, "", None, "a 1", "b 1", Drift.OPCODE, guessed=True)
    assert "? b 1  (FileCheck&#39;s guess)" in render_html(of(failing("a", checks=(check,))))


def test_the_diffs_that_need_a_decision_get_the_room_first(monkeypatch):
    monkeypatch.setattr(html, "_DIFF_ROOM", 1000)
    routine = fixed("a", Verdict.MECHANICAL, diff=diff_of("a", "+routine\n" * 80))
    odd = fixed("b", Verdict.SUSPICIOUS, diff=diff_of("b", "+odd\n" * 80))
    page = render_html(of(routine, odd))
    assert (page.count("+routine"), page.count("+odd"), page.count("no room left")) == (0, 80, 1)


@pytest.mark.parametrize(
    ("triage", "heading"),
    [
        (Triage(Totals(3, 0, 0)), "No test fails"),
        (Triage(truncated=True), "The report is cut short, and no test fails in it"),
        (Triage(build_errors=WITH_BUILD_ERROR.build_errors), "The build failed"),
        (Triage(Totals(failed=7), (failing("a"),), truncated=True), "7 tests fail"),
    ],
)
def test_the_heading_claims_no_more_than_is_known(triage, heading):
    assert f"<h1>{heading}" in render_html(triage)


def test_a_counterexample_stands_with_its_source_and_its_command(visit):
    page = visit(PAGE, "#wrong.ll")
    box = page.locator(".test[open] .counterexample")
    assert box.locator("pre:visible").all_inner_texts()[:2] == [AGAIN, SOURCE]
    assert page.inner_text(".test[open]").count(AGAIN) == 1
    for button, text in [
        (box.get_by_label("Copy"), AGAIN),
        (page.locator(".test[open]").get_by_label("Copy link"), "report.html#LLVM::A/wrong.ll"),
    ]:
        button.click()
        page.fill("[name=search]", "")
        page.press("[name=search]", "Control+v")
        assert page.input_value("[name=search]").endswith(text)
        page.fill("[name=search]", "")


def test_it_shows_what_was_assumed_and_which_blocks_ran(show):
    function = replace(TESTED, assumed=("no NaN is given",), blocks=Blocks(3, 3))
    page = show(render_html(of(fixed("a", semantics=Semantics(Behaviour.TESTED, (function,))))))
    assert "(assuming that no NaN is given); 3 of 3 blocks ran" in page.inner_text(".test")


def test_a_difference_from_the_old_code_leads_the_unchecked(visit):
    other = fixed("b", semantics=Semantics(Behaviour.UNCHECKED, (DIFFERS,)))
    page = visit(render_html(of(fixed("a"), other)))
    assert shown(page) == ["b", "a"]
    assert "the old code gives i8 2, the new code gives i8 3" in page.inner_text(".counterexample")


def test_search_finds_a_function_as_ir_spells_it_and_where_a_tool_crashed(visit):
    page = visit(PAGE)
    for word, found in [("@h", ["partial"]), ("@sine", ["crashed"]), ("sine", ["crashed"])]:
        page.fill("[name=search]", word)
        assert shown(page) == found


def test_a_reload_stays_at_the_linked_test(visit):
    page = visit(PAGE)
    page.click("summary:has-text('wrong.ll')")
    page.click("summary:has-text('partial.ll')")
    page.reload()
    page.wait_for_timeout(200)  # the browser restores a position after `load`
    assert 0 <= page.locator(".test[open]").bounding_box()["y"] < 100


def test_an_address_that_fits_two_tests_shows_both(visit):
    triage = replace(TRIAGE, tests=(*TRIAGE.tests, failing("B/partial")))
    page = visit(render_html(triage), "#partial.ll")
    assert opened(page) == ["B/partial.ll", "A/partial.ll"]
    assert page.inner_text(".narrowed").startswith("2 of 11 tests")


def test_a_build_error_wraps(show):
    page = show(render_html(Triage(build_errors=(BuildError("a.o", "c++ -Ia " * 200),))))
    assert page.locator("pre").evaluate("pre => pre.scrollWidth <= pre.clientWidth")
