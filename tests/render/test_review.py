"""The outputs of `triage-bot review`."""

from dataclasses import replace

import pytest
from click import unstyle

from tests.render.examples import REVIEW, UNCHECKED, WRONG, appended
from tests.render.test_comment import Page, unfolded
from triage_bot.records.review import DiffReview, Row
from triage_bot.records.triage import Behaviour, Semantics
from triage_bot.render.review_comment import render_review_comment
from triage_bot.render.review_html import render_review_html
from triage_bot.render.review_summary import headline, worth_a_comment
from triage_bot.render.review_terminal import render_review_terminal
from triage_bot.render.side_by_side import difference

SOURCE = "https://github.invalid/o/r/blob/abc"
RANKED = [
    "7 tests change: wrong code in 1, lost coverage in 2, worse code in 1; the review is incomplete",
    "wrong.ll:7",
    "the IR gives `i32 6`",
    "lost.ll:12",
    "worse.ll:30",
    "1,049 → 1,055 (+6)",
    "29 → 44 (+15)",
    "11 → 2 (−9)",
    "1,131 lines in 1 test",
    "100 changed lines: 78 only renamed or reordered, 10 in repeated edits, 12 left to read.",
]


@pytest.mark.parametrize(
    "text", [unfolded(render_review_comment(REVIEW)), unstyle(render_review_terminal(REVIEW))],
    ids=["comment", "terminal"],
)  # fmt: skip
def test_findings_are_ranked_with_file_and_line(text):
    places = [text.index(part) for part in RANKED]
    assert places == sorted(places)


def test_the_comment_links_to_lines_that_exist():
    comment = render_review_comment(REVIEW, source_url=SOURCE)
    assert f"{SOURCE}/llvm/test/A/lost.ll#L12" in Page(comment).links
    assert not any("gone.ll" in link for link in Page(comment).links)
    assert "`llvm/test/A/huge.ll`: it is too large" in comment


def test_only_this_changes_faults_are_worth_a_comment():
    worth = [worth_a_comment(DiffReview((test,))) for test in REVIEW.tests]
    assert worth == [True, True, True, True, False, False]
    old = Semantics(Behaviour.WRONG, (replace(WRONG, old_code_too=True),))
    review = DiffReview((replace(REVIEW.tests[0], semantics=old),))
    assert not worth_a_comment(review)
    assert "The old code is wrong there too" in render_review_comment(review)


def test_a_quiet_review_claims_no_more_than_was_checked():
    assert "was not checked" in render_review_comment(DiffReview(REVIEW.tests[4:]))
    assert headline(DiffReview(unread=REVIEW.unread)).startswith(
        "1 test changes: the review is inc"
    )


def test_a_huge_review_fits():
    tests = tuple(test for n in range(500) for test in appended(REVIEW, str(n)).tests)
    comment = render_review_comment(DiffReview(tests), source_url=SOURCE, max_bytes=20_000)
    assert len(comment.encode()) <= 20_000
    assert "Worse code (500)" in comment


def test_the_page_shows_old_and_new_side_by_side_with_noise_folded(visit):
    page = visit(render_review_html(REVIEW, source_url=SOURCE), "#wrong.ll")
    functions = page.locator(".test[open] .function")
    assert functions.locator("p b").all_inner_texts() == ["f", "e"]  # the wrong one first
    cells = functions.first.locator(".sides > span:visible")
    assert cells.all_inner_texts() == [
        "same 5", "same 5", "addl %esi, %eax", "subl %esi, %eax", "", "retq",
    ]  # fmt: skip
    old, new = cells.nth(2).bounding_box(), cells.nth(3).bounding_box()
    assert (old["y"], round(old["x"] + old["width"])) == (new["y"], round(new["x"]))
    functions.first.locator("text=5 lines").click()
    assert cells.count() == 16
    page.select_option("[name=group]", "lost")
    assert page.locator(".test:visible > summary > code").all_inner_texts() == [
        "lost.ll",
        "gone.ll",
    ]


@pytest.mark.parametrize(
    ("line", "other", "parts"),
    [
        ("add nsw i32 %a", "add i32 %a", ("add ", "nsw ", "i32 %a")),
        ("add i32 %a", "add nsw i32 %a", ("add ", "", "i32 %a")),
        ("ret", "br", ("ret", "", "")),
    ],
)
def test_the_words_that_differ_are_marked(line, other, parts):
    assert difference(line, other) == parts


def test_a_wrong_functions_changes_are_never_folded():
    wrong = REVIEW.tests[0]
    function = replace(wrong.functions[1], rows=(Row("add %a", "add nsw %a", folded=True),))
    page = render_review_html(DiffReview((replace(wrong, functions=(function,)),)))
    assert '<span class="added">add <b>nsw </b>%a</span>' in page


@pytest.mark.parametrize(
    "render", [render_review_terminal, render_review_comment, render_review_html]
)
def test_it_says_why_code_is_unchecked_and_which_tests_fail_with_the_build(render):
    semantics = Semantics(Behaviour.UNCHECKED, (UNCHECKED,))
    test = replace(REVIEW.tests[0], semantics=semantics, fails_with_build=True)
    text = render(DiffReview((test,)))
    assert "Why unchecked: uses atomics." in text
    assert "Failing with this build" in text
    assert "Failing with this build" not in render(REVIEW)


def test_the_comment_says_what_to_do_and_what_its_command_needs():
    comment = render_review_comment(REVIEW)
    assert comment.split("\n\n")[1].startswith("**Do not merge yet")
    assert "with this pull request checked out:" in unfolded(comment)
    assert "ret i32 6" in comment and "ret i32 6" not in unfolded(comment)


def test_a_section_counts_as_the_headline_does(visit):
    both = replace(REVIEW.tests[0], worse=REVIEW.tests[3].worse)
    page = visit(render_review_html(DiffReview((both, REVIEW.tests[3]))))
    assert "worse code in 2" in page.inner_text("h1")
    assert page.inner_text("h2:has-text('Worse code')") == "Worse code · 2 tests"
    page.fill("[name=search]", "@table")
    assert page.inner_text("h2:has-text('Worse code')") == "Worse code · 2 tests"


def test_old_and_new_are_labelled_and_stack_on_a_phone(show):
    page = show(render_review_html(REVIEW))
    assert page.locator(".function.wrong p b").all_inner_texts() == ["f"]
    assert page.locator(".function.wrong .heads span").all_inner_texts() == ["old", "new"]
    assert "ret i32 6" in page.inner_text(".counterexample")
    page.set_viewport_size({"width": 360, "height": 800})
    old, new = (page.locator(f".wrong .{kind}").first for kind in ("removed", "added"))
    assert old.bounding_box()["x"] == new.bounding_box()["x"]
    label = "cell => getComputedStyle(cell, '::before').content"
    assert [cell.evaluate(label) for cell in (old, new)] == ['"old"', '"new"']


def test_a_fold_marks_what_changed():
    test = REVIEW.tests[5]
    function = replace(test.functions[0], rows=(Row("neg %r1, 1", "neg %r2, 1", folded=True),) * 3)
    page = render_review_html(DiffReview((replace(test, functions=(function,)),)))
    assert page.count('<span class="explained">neg <b>%r2</b>, 1</span>') == 3
