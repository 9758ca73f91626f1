from dataclasses import replace
from html.parser import HTMLParser

import cmarkgfm
import pytest
import regex
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import samples
from triage_bot.model import (
    Cause,
    Check,
    FailingTest,
    Failure,
    Fix,
    FixState,
    Origin,
    Triage,
    Verdict,
)
from triage_bot.parsers.records import BuildError, Totals
from triage_bot.render.comment import MARKER, render_comment
from triage_bot.render.markdown import prose
from triage_bot.render.patches import patch_files
from triage_bot.render.terminal import render_terminal

OUR_TAGS = {"h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td", "strong", "b", "code", "pre", "details", "summary", "sub"}  # fmt: skip


class Page(HTMLParser):
    """A comment as GitHub's parser renders it, with raw HTML let through."""

    def __init__(self, comment):
        super().__init__()
        self.tags, self.open, self.prose, self.diffs, self.comments = set(), [], "", [], []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(comment, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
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


def verified(number, review=Verdict.CHANGED, lines="+new\n"):
    path = f"llvm/test/A/t{number}.ll"
    diff = f"diff --git a/{path} b/{path}\n{lines}"
    fix = Fix(FixState.VERIFIED, review, command=f"update.py {path}", diff=diff)
    return FailingTest(f"LLVM :: A/t{number}.ll", path, failure=Failure.MISMATCH, fix=fix)


def of(*tests):
    return Triage(tests=tests, causes=tuple(Cause(f"cause {t.name}", (t.name,)) for t in tests))


PIECES = ["`", "```", "\n", "\r", "|", "\\", " ", "<img src=x>", "</details>", "@someone", "#12", "GH-12", "a/b#1", "deadbeef1", "www.example.com", "[a](b)", "*", "_", "~~", "&#64;x", ":tada:", "<!--PREMERGE ADVISOR COMMENT: Linux-->", "word", "$x$", "\x1b[2J"]  # fmt: skip
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@settings(max_examples=400)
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
    fix = Fix(
        state, review, (text,), (text, text), text, diff, not_run=(f"%if {text}",), base_churn=1
    )
    test = FailingTest(
        text, f"{text}/{text}", (text,), failure=failure, origin=origin, checks=(check,), fix=fix,
        origin_evidence=text, message=text, reproduce=text, hints=(text,),
    )  # fmt: skip
    cause = Cause(text, (text,), text, text, (text,))
    triage = Triage(tests=(test,), causes=(cause,), build_errors=(BuildError(text, text),))
    comment = render_comment(triage, commit=text)
    page = Page(comment)
    assert page.tags <= OUR_TAGS
    assert (page.open, page.comments) == ([], [" triage-bot "])
    assert not regex.search(r"[@#`$]|GH-|deadbeef|:tada:|www", page.prose)
    assert "<!--PREMERGE" not in comment
    assert "\x1b[2J" not in render_terminal(triage)


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("line 4 expects `block`, found `nop`", "line 4 expects `block`, found `nop`"),
        ("f: add.cc 15 → 0; more", "f: `add.cc` 15 → 0; more"),
        ("%a = load ptr, ptr %b → ret ptr %b", "`%a = load ptr, ptr %b` → `ret ptr %b`"),
    ],
)
def test_an_instruction_stays_in_one_span(text, markdown):
    assert prose(text) == markdown


def test_a_diff_comes_out_as_it_went_in_or_is_left_out():
    fenced, crlf = verified(1, lines="+```\n+\t<b> \n"), verified(2, lines="+a\r\n")
    comment = render_comment(of(fenced, crlf))
    assert Page(comment).diffs == [fenced.fix.diff]
    assert "git apply fixes.patch" in comment


@pytest.mark.parametrize("count", [1, 91, 2000, 20_000])
def test_any_number_of_tests_fits_and_the_top_says_what_to_do(count):
    tests = [verified(n, lines="+é" * (n % 50) * 40 + "\n") for n in range(count)]
    comment = render_comment(of(*tests), patch_url="https://bot.example/runs/1/fixes.patch")
    assert len(comment.encode()) < 65_536
    assert f"{count:,} ha" in comment[:100]
    assert "curl -fsSL https://bot.example/runs/1/fixes.patch | git apply" in comment[:600]
    assert Page(comment).diffs
    assert count > 91 or all(f"`t{n}.ll`" in comment for n in range(count))


def test_suspicious_fixes_stay_out_of_the_default_patch():
    fine, odd = verified(1), verified(2, Verdict.SUSPICIOUS)
    odd = replace(odd, fix=replace(odd.fix, reasons=("brx.idx 2 → 0",)))
    assert patch_files(of(fine, odd)) == {
        "fixes.patch": fine.fix.diff,
        "suspicious.patch": odd.fix.diff,
    }
    shown = render_comment(of(fine, odd)).partition("<details>")[0]
    assert "2 tests fail: 1 has a verified patch, 1 needs you" in shown
    assert "| `t2.ll` | `brx.idx` 2 → 0 |" in shown


def test_without_a_build_nothing_passes_for_a_fix():
    comment = render_comment(samples.triage(samples.log(samples.TWO)))
    assert Page(comment).diffs == []
    assert "(not verified)" in comment
    assert "- .reg .b16 %rs<5>;\n  + .reg .b16 %rs<7>;" in comment
    assert "update_llc_test_checks.py" in comment.partition("<details>")[0]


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
