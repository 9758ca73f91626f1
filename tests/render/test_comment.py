import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import cmarkgfm
import pytest
import regex
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import samples
from tests.render.examples import (
    AGAIN,
    DIFFERS,
    HUNKS,
    REVIEW,
    SOURCE,
    TESTED,
    TRIAGE,
    UNCHECKED,
    WITH_BUILD_ERROR,
    WRONG,
    appended,
    diff_of,
    fixed,
    of,
)
from triage_bot.parsers.records import BuildError, Totals
from triage_bot.records.triage import (
    HAND_EDIT,
    Behaviour,
    Cause,
    Check,
    FailingTest,
    Failure,
    Fix,
    FixState,
    Method,
    Origin,
    Semantics,
    Triage,
    Verdict,
)
from triage_bot.render import instructions
from triage_bot.render.comment import MARKER, render_comment
from triage_bot.render.comment_examples import folded_source
from triage_bot.render.excerpts import excerpt
from triage_bot.render.groups import Group, group_of
from triage_bot.render.markdown import prose
from triage_bot.render.patches import patch_files
from triage_bot.render.review_comment import render_review_comment
from triage_bot.render.review_terminal import render_review_terminal
from triage_bot.render.terminal import LastTriage, render_terminal
from triage_bot.render.terminal_tests import render_tests

OUR_TAGS = {"h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td", "strong", "b", "code", "pre", "details", "summary", "sub", "ul", "li", "a"}  # fmt: skip
URL = "https://bot.example/runs/1"


class Page(HTMLParser):
    """A comment as GitHub's parser renders it, with raw HTML let through."""

    def __init__(self, comment):
        super().__init__()
        self.tags, self.open, self.prose, self.diffs, self.comments = set(), [], "", [], []
        self.links = []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(comment, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name == "href"]
        self.open.append("diff" if ("lang", "diff") in attributes else tag)

    def handle_endtag(self, tag):
        assert self.open.pop() in (tag, "diff")

    def handle_comment(self, data):
        self.comments.append(data)

    def handle_data(self, data):
        if "diff" in self.open:
            self.diffs.append(data)
        elif "code" not in self.open:
            self.prose += f" {data}"


def unfolded(comment):
    """What shows before anything is clicked."""
    return regex.sub(r"(?s)<details>(?:(?R)|.)*?</details>", "", comment)


def assert_stays_text(comment):
    page = Page(comment)
    assert page.tags <= OUR_TAGS
    assert (page.open, page.comments) == ([], [" triage-bot "])
    assert all(link.startswith(URL) for link in page.links)
    assert not regex.search(r"[@#`$]|GH-|deadbeef|:tada:|www", page.prose)
    assert "<!--PREMERGE" not in comment


PIECES = ["`", "```", "\n", "\r", "|", "\\", " ", "<img src=x>", "</details>", "@someone", "#12", "GH-12", "a/b#1", "deadbeef1", "www.example.com", "[a](b)", "*", "_", "~~", "&#64;x", ":tada:", "<!--PREMERGE ADVISOR COMMENT: Linux-->", "word", "(", ")", "]", ":", "→", "'", "$x$", "\x1b[2J"]  # fmt: skip
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@settings(max_examples=150)
@given(
    TEXT,
    st.sampled_from(Failure),
    st.sampled_from(FixState),
    st.sampled_from(Verdict),
    st.sampled_from(Origin),
)
def test_text_stays_text(text, failure, state, review, origin):
    check = Check(text, 1, text, None, text, text, text, text)
    diff = text if state is FixState.VERIFIED else None
    fix = Fix(state, review, (text,), (text, text), text, diff, not_run=(text,), base_churn=1)
    test = FailingTest(
        text, f"{text}/{text}", (text,), failure=failure, origin=origin, checks=(check,), fix=fix,
        origin_evidence=text, message=text, reproduce=text, hints=(text,),
    )  # fmt: skip
    cause = Cause(text, (text,), text, text, (text,))
    triage = Triage(tests=(test,), causes=(cause,), build_errors=(BuildError(text, text),))
    assert_stays_text(render_comment(triage, commit=text))
    assert "\x1b[2J" not in render_terminal(triage, saved=LastTriage(triage))


@settings(max_examples=60)
@given(TEXT, st.sampled_from([None, URL]))
def test_text_stays_text_in_every_field(text, url):
    triage, review = appended(WITH_BUILD_ERROR, text), appended(REVIEW, text)
    assert_stays_text(render_comment(triage, commit=text, page_url=url))
    assert_stays_text(render_review_comment(review, commit=text, page_url=url, source_url=url))
    terminal = render_terminal(triage, saved=LastTriage(triage)) + render_tests(
        triage, triage.tests
    )
    assert "\x1b[2J" not in terminal + render_review_terminal(review)


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("line 4 expects `block`, found `nop`", "line 4 expects `block`, found `nop`"),
        ("f: add.cc 15 → 0; more", "f: `add.cc` 15 → 0; more"),
        ("%a = load ptr, ptr %b → ret ptr %b", "`%a = load ptr, ptr %b` → `ret ptr %b`"),
        ("Cannot select: f32 = fsin", "Cannot select: `f32 = fsin`"),
        ("no pass named 'loop fuse it' here", "no pass named `'loop fuse it'` here"),
        ("calls f(int a, long b) twice", "calls `f(int a, long b)` twice"),
        ("the x86-64 code (`a b`), on AArch64", "the x86-64 code (`a b`), on AArch64"),
    ],
)
def test_a_phrase_of_code_stays_in_one_span(text, markdown):
    assert prose(text) == markdown


def test_a_cut_sentence_keeps_its_span():
    assert (
        prose(f"expects `add {'i32 a, ' * 9}` here", 40)
        == "expects `add i32 a, i32 a, i32 a, i32 a,…`"
    )
    assert prose("expects `add nsw i32 a, b` here", 16) == "expects …"


def test_wrong_code_comes_first_and_cannot_be_applied():
    comment = render_comment(TRIAGE)
    head, instruction, summary, *rest = filter(None, unfolded(comment).split("\n\n"))
    assert head == (
        f"{MARKER}\n## 10 tests fail: the new code is wrong in 1; 4 pass lit with the patch; "
        "4 more need you; 1 is not from this change"
    )
    assert instruction.startswith("**Fix the compiler first,")
    assert summary.startswith("| Tests |")
    wrong = rest.index("### The new code is wrong (1)")
    assert not any(part.startswith("###") for part in rest[:wrong])
    assert rest[wrong + 1 : wrong + 4] == [
        "`wrong.ll`, `@f(i16 2, i1 true)`: the IR gives `i32 6`, the new x86-64 code gives `i32 0` "
        "(RUN at line 2).",
        "To see it again, from the repository's root:",
        f"```sh\n{AGAIN}\n```",
    ]
    assert SOURCE in comment and SOURCE not in unfolded(comment)
    assert "A/wrong.ll" not in comment.replace(AGAIN, "")
    assert not any("A/wrong.ll" in patch for patch in patch_files(TRIAGE).values())
    assert "erified" not in comment


def test_old_code_that_is_wrong_too_is_not_blamed_on_the_change():
    [old_bug] = [test for test in TRIAGE.tests if "old-bug" in test.name]
    comment = unfolded(render_comment(of(old_bug)))
    assert "## 1 test fails\n" in comment
    assert "The old code is wrong there too." in comment
    assert "Fix the compiler" not in comment


def test_old_code_that_could_not_be_run_is_not_said_to_be_right():
    semantics = Semantics(Behaviour.WRONG, (replace(WRONG, old_code_unknown=True),))
    comment = render_comment(of(fixed("a", Verdict.SUSPICIOUS, semantics=semantics)))
    assert "the bug may be older than this change" in unfolded(comment)


@pytest.mark.parametrize(
    ("semantics", "group"),
    [
        (None, Group.UNCHECKED),
        (Semantics(Behaviour.TESTED, (TESTED,)), Group.CHECKED),
        (Semantics(Behaviour.PARTIAL, (TESTED, UNCHECKED)), Group.UNCHECKED),
        (Semantics(Behaviour.PROVED), Group.UNCHECKED),
        (Semantics(Behaviour.PROVED, (replace(TESTED, by=Method.RENAMING),)), Group.UNCHECKED),
    ],
)
def test_changed_code_counts_as_checked_only_if_all_of_it_was(semantics, group):
    assert group_of(fixed("a", semantics=semantics)) is group


def test_patch_files_keep_their_meaning():
    held = {
        name: regex.findall(r"(?m)^--- a/llvm/test/A/(.+)\.ll", text)
        for name, text in patch_files(TRIAGE).items()
    }
    assert held == {
        "fixes.patch": ["renumbered", "tested", "partial", "by-hand"],
        "changed.patch": ["partial", "tested"],
        "hand-written.patch": ["by-hand"],
        "mechanical.patch": ["renumbered"],
        "suspicious.patch": ["longer", "old-bug"],
    }


def test_what_needs_a_decision_is_open_and_in_order():
    tests = tuple(test for test in TRIAGE.tests if "old-bug" not in test.name)  # so that all fits
    shown = unfolded(render_comment(replace(TRIAGE, tests=tests), page_url=URL))
    wanted = [
        "`Cannot select: f32 = fsin`, in pass `DAG->DAG Selection` on function `sine`",
        "`brx.idx` 2 → 0\n\n```udiff\n@@ g @@\n-old in g\n+new in g\n```",
        f"curl -fsSL {URL}/suspicious.patch",
        "- 1,131 lines in 1 test: `Folded Spill` → `Spill`",
        "unchecked: `h` (uses atomics)\n\n```udiff\n@@ h @@\n-old in h\n+new in h\n```",
    ]
    places = [shown.index(text) for text in wanted]
    assert places == sorted(places)
    assert "get new check prefixes in `tested.ll`" in shown
    assert "In 1 test, some RUN lines did not run (they need `ptxas`)" in shown
    assert "on `Windows` the failure is different: timeout" in shown
    assert not regex.search("renumbered|lucky", shown)


def test_tests_and_causes_link_to_the_page():
    links = Page(render_comment(TRIAGE, page_url=URL)).links
    assert {f"{URL}#LLVM::A/longer.ll", f"{URL}#cause-1", URL} <= set(links)
    assert set(Page(render_comment(TRIAGE, artifact_url=URL)).links) == {URL}


def test_a_reduced_crash_is_folded_and_runs_as_it_stands():
    comment = render_comment(TRIAGE)
    assert "define void @sine()" not in unfolded(comment)
    [script] = regex.findall(r"(?s)for a bug report</summary>\n\n```sh\n(.*?)\n```", comment)
    script = script.replace("build/bin/llc -O0", "cat")
    assert subprocess.check_output(["sh", "-c", script]) == b"define void @sine()\n"


def test_a_long_hunk_shows_both_sides():
    hunk = "@@ -1,30 +1,40 @@ f\n kept\n" + "-old\n" * 30 + "+new\n" * 40
    assert excerpt(Fix(hunks=hunk), 4) == "@@ f @@\n-old\n-old\n+new\n+new\n  … and 66 more"
    assert excerpt(Fix(diff=diff_of("a"), hunks=""), 4) is None


@pytest.mark.parametrize("last_newline", ["\n", ""])
def test_the_inline_patch_applies_from_any_folder(tmp_path, last_newline):
    test = fixed("a")
    for folder in ("build", "llvm/test/A"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / test.path).write_text("kept\n; CHECK: old\n")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    comment = render_comment(of(test))
    [command], [patch] = regex.findall("`(git .*?)`", comment), Page(comment).diffs
    copied = patch.rstrip("\n") + last_newline
    subprocess.run(command, shell=True, input=copied, text=True, cwd=tmp_path / "build", check=True)
    assert (tmp_path / test.path).read_text() == "kept\n; CHECK: new\n"


def test_a_diff_comes_out_as_it_went_in_or_is_left_out():
    fenced = fixed("a", diff=diff_of("a", "+```\n+\t<b> \n"), command=None)
    crlf = fixed("b", diff=diff_of("b", "+a\r\n"))
    comment = render_comment(of(fenced, crlf))
    assert Page(comment).diffs == [f"{fenced.fix.diff}# end of patch\n"]
    assert crlf.fix.command.replace(" llvm/", " \\\n  llvm/") in comment


def test_no_patch_is_named_that_the_author_cannot_get():
    big = fixed("big", diff=diff_of("big", "+line\n" * 20_000))
    by_hand = fixed("by-hand", by=(HAND_EDIT,), command=None)
    prefixed = fixed("prefixed", added_prefixes=("NEW",))
    triage = of(big, by_hand, prefixed, fixed("odd", Verdict.SUSPICIOUS))
    comment = render_comment(triage)
    assert ".patch" not in comment
    assert regex.findall(r"\\\n  llvm/test/A/(\S+)", comment) == ["odd.ll", "big.ll"]
    assert Page(comment).diffs == [f"{by_hand.fix.diff}{prefixed.fix.diff}# end of patch\n"]
    assert "apply < fixes.patch" in render_comment(triage, artifact_url=URL)


def test_every_fix_to_decide_on_has_an_excerpt_and_only_the_first_are_open():
    hunks = "@@ -1 +1 @@ f\n-old {0}\n+new {0}\n"
    tests = (fixed(f"t{n}", Verdict.SUSPICIOUS, hunks=hunks.format(n)) for n in range(6))
    comment = render_comment(of(*tests), page_url=URL)
    assert all(f"+new {n}" in comment for n in range(6))
    assert [n for n in range(6) if f"+new {n}" in unfolded(comment)] == [0, 1, 2]


@pytest.mark.parametrize("url", [None, URL])
@pytest.mark.parametrize(("copies", "max_bytes"), [(9, 64_000), (100, 20_000)])
def test_any_number_of_tests_fits_and_is_read_in_two_minutes(copies, max_bytes, url):
    parts = [appended(TRIAGE, f"é{n}") for n in range(copies)]
    triage = replace(
        TRIAGE,
        tests=tuple(test for part in parts for test in part.tests),
        causes=tuple(cause for part in parts for cause in part.causes),
    )
    comment = render_comment(triage, page_url=url, max_bytes=max_bytes)
    assert len(comment.encode()) <= max_bytes
    assert f"wrong in {copies:,};" in comment[:100]
    assert len(regex.findall(r"[^\s|]+", unfolded(comment))) < 650
    assert "### New checks pass lit, but may hide a regression" in comment
    if copies == 9 and not url:
        assert all(f"`{test.path.rpartition('/')[2]}`" in comment for test in triage.tests)


@pytest.mark.parametrize("url", [None, URL])
def test_huge_fields_do_not_overflow_a_comment(url):
    text = "é`" * 12_000
    assert len(render_comment(appended(WITH_BUILD_ERROR, text), page_url=url).encode()) <= 64_000
    review = render_review_comment(appended(REVIEW, text), source_url=url, max_bytes=20_000)
    assert len(review.encode()) <= 20_000


def test_without_a_build_nothing_passes_for_a_fix():
    comment = render_comment(samples.triage(samples.log(samples.TWO)))
    assert Page(comment).diffs == []
    assert "no complete fix" in comment
    assert "- .reg .b16 %rs<5>;\n  + .reg .b16 %rs<7>;" in comment
    assert "update_llc_test_checks.py" in unfolded(comment)


def test_old_failures_are_folded_away_with_their_evidence():
    test = FailingTest("LLVM :: a.ll", origin=Origin.FLAKY, origin_evidence="passed on a rerun")
    shown, _, folded = render_comment(of(test)).partition("<details>")
    assert "1 is not from this change" in shown
    assert "passed on a rerun" in folded


def test_a_pass_is_one_line_and_an_unlisted_failure_is_no_pass():
    assert render_comment(Triage()) == f"{MARKER}\nNo test fails.\n"
    assert "names 0 of 900 failing tests" in render_comment(
        Triage(Totals(failed=900), truncated=True)
    )


def test_a_miscompile_that_is_a_repeated_edit_is_still_shown():
    body = "@@ -3,7 +3,7 @@\n-above\n+above it\n }\n \n \n define @f\n-add\n+add nsw\n }\n"
    fix = Fix(diff=diff_of("a", body), hunks=HUNKS, semantics=Semantics(Behaviour.WRONG, (WRONG,)))
    assert excerpt(fix, 6) == "@@ f @@\n-add\n+add nsw"
    assert excerpt(replace(fix, diff=diff_of("a", "@@ -90 +90 @@\n-far\n+away\n")), 6) is None


def test_long_lines_are_cut_so_that_their_difference_shows():
    start = "call @f(" + "i32 1, " * 40
    _, old, new = excerpt(Fix(hunks=f"@@ -1 +1 @@ f\n-{start}old)\n+{start}new)\n"), 6).split("\n")
    assert (old[:9], old[-11:], new[-11:]) == ("-call @f(", "i32 1, old)", "i32 1, new)")


def test_a_hand_edit_with_no_room_names_the_command_that_makes_it():
    big = fixed("big", by=(HAND_EDIT,), command=None, diff=diff_of("big", "+line\n" * 20_000))
    assert "run `triage-bot fix llvm/test/A/big.ll`" in render_comment(of(big))


@pytest.mark.parametrize("where", [{}, {"page_url": URL}, {"artifact_url": URL}])
def test_each_open_command_has_a_label(where):
    comment = unfolded(render_comment(TRIAGE, **where))
    ends = regex.findall(r"(.)\s*```sh\n", comment)
    assert len(ends) >= 3 and set(ends) == {":"}


def test_every_group_has_an_instruction():
    assert set(Group) - instructions._FOR_GROUP.keys() == {Group.PRE_EXISTING, Group.FLAKY}
    assert "\n\n**Apply the patch.**\n\n|" in render_comment(of(fixed("a", Verdict.MECHANICAL)))


def test_a_withheld_hand_edit_is_not_laid_to_a_script():
    test = replace(fixed("a"), fix=Fix(FixState.WITHHELD, by=(HAND_EDIT,)))
    comment = render_comment(of(test))
    assert "Edit 1 test by hand" in comment
    assert not regex.search("(?i)script|regenerat", comment)


def test_a_source_with_no_line_that_fits_gives_no_empty_fold():
    example = replace(WRONG.counterexample, source=f"define void @{'f' * 3000}() {{\n}}")
    assert folded_source(replace(WRONG, counterexample=example)) == ""


def test_a_list_that_is_cut_says_so():
    many = replace(TRIAGE, build_errors=WITH_BUILD_ERROR.build_errors * 5, edits=TRIAGE.edits * 9)
    comment = render_comment(many)
    assert "And 2 more build errors." in comment and "And 1 more edit." in comment
    review = replace(REVIEW, edits=REVIEW.edits * 5, unread=REVIEW.unread * 12)
    comment = render_review_comment(review)
    assert "And 2 more repeated edits" in comment and "And 2 more tests." in comment


def test_a_difference_from_the_old_code_leads_the_unchecked():
    plain = fixed("a", semantics=Semantics(Behaviour.UNCHECKED, (UNCHECKED,)), hunks=HUNKS)
    other = fixed("b", semantics=Semantics(Behaviour.UNCHECKED, (UNCHECKED, DIFFERS)), hunks="")
    said = "`@d(i8 1)`: the old code gives `i8 2`, the new code gives `i8 3`"
    assert f"code changes (2)\n\n`b.ll`, {said}" in render_comment(of(plain, other))
    review = replace(REVIEW, tests=(replace(REVIEW.tests[4], semantics=other.fix.semantics),))
    assert said in unfolded(render_review_comment(review))


def test_new_checks_of_a_passing_test_come_with_their_patch():
    test = replace(fixed("a"), failure=Failure.NONE)
    assert Page(render_comment(of(test))).diffs == [f"{test.fix.diff}# end of patch\n"]
