"""Whatever names a pull request chooses, a shown command is exactly the words that were meant."""

import html
import re
import shlex
import unicodedata
from dataclasses import replace

import cmarkgfm
import pytest
from click import unstyle
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.render.examples import REVIEW, TRIAGE, WRONG, appended, failing, fixed, of
from triage_bot.records.review import DiffReview, ReviewedTest
from triage_bot.records.triage import Behaviour, Cause, Failure, Semantics, Triage, Verdict
from triage_bot.render.commands import with_build
from triage_bot.render.comment import render_comment
from triage_bot.render.html import render_html
from triage_bot.render.review_comment import render_review_comment
from triage_bot.render.review_html import render_review_html
from triage_bot.render.review_terminal import render_review_terminal
from triage_bot.render.terminal import LastTriage, render_terminal
from triage_bot.render.terminal_tests import render_tests

BUILD = "/my build"
PIECES = [*"'\"\\`$;|&#!<>= \t\n\r\x1b\x85\u202e\u2066\u2028\xa0é", "  ", "build/", "<!--", "a"]
NAMES = st.lists(st.sampled_from([*PIECES, "x" * 240, "y" * 2100]), min_size=1, max_size=5).map("".join)  # fmt: skip


def records(names):
    """A triage and a review that have each sort of command, and the words of those commands."""
    meant, tests, reviewed = [], [], []

    def command(*words):
        meant.append(list(words))
        return shlex.join(words)

    for number, name in enumerate(names):
        path = f"llvm/test/A/{number}{name}.ll"
        again = command("triage-bot", "check", path, f"--function={name}", "--build", "build/")
        wrong = replace(WRONG, counterexample=replace(WRONG.counterexample, command=again))
        semantics = Semantics(Behaviour.WRONG, (wrong,))
        crash = command("build/bin/llc", path)
        update = command("update.py", "build/bin/llc", path)
        tests += [
            fixed(f"w{number}", Verdict.SUSPICIOUS, semantics=semantics),
            failing(f"c{number}", failure=Failure.CRASH, reproduce=crash),
            replace(fixed(f"s{number}", Verdict.SUSPICIOUS, command=update), path=path),
        ]
        reviewed.append(ReviewedTest(path, Verdict.SUSPICIOUS, semantics=semantics))
        command("triage-bot", "apply", "--only", path.rpartition("/")[2])
    causes = tuple(Cause("cause", (t.name,), command=t.reproduce) for t in tests)
    return Triage(tests=tuple(tests), causes=causes), DiffReview(tuple(reviewed)), meant


def in_terminal(text):
    found = re.findall(r"^ *\$ (.*)|^  (triage-bot apply --only .*)  # take", unstyle(text), re.M)
    return ["".join(groups) for groups in found]


def in_html(page, start):
    blocks = re.findall(f"{start}(.*?)</(?:code|pre)>", page, re.S)
    return [line for block in blocks for line in html.unescape(block).split("\n") if line]


def in_comment(text):
    page = cmarkgfm.github_flavored_markdown_to_html(text, cmarkgfm.Options.CMARK_OPT_UNSAFE)
    return in_html(page.replace(" \\\n", " "), '<pre lang="sh"><code>')


@settings(max_examples=40)
@given(st.lists(NAMES, min_size=1, max_size=2))
@example([" " + "y" * 2100, "; touch pwned #"])
@example([" " + "x" * 300])
@example([" build/a"])
@example(["\u202e"])
def test_every_shown_command_splits_into_the_words_that_were_meant(names):
    triage, review, meant = records(names)
    paths = [test.path for test in triage.tests[2::3]]
    meant += [["update.py", "build/bin/llc", *paths], ["triage-bot", "apply", "--only", "TEST"]]
    git = ["git", "-C", "$(git rev-parse --show-toplevel)", "apply"]
    curl = ["curl", "-fsSL", "https://bot.invalid/1/suspicious.patch", "|", *git]
    meant += [[*curl, f"--include={path}"] for path in (*paths, "TEST")]
    meant += [["triage-bot", "apply", "--only", "/".join(p.split("/")[-n:])] for p in paths for n in (2, 3)]  # fmt: skip
    on_github = [
        *in_comment(render_comment(triage)),
        *in_comment(render_comment(triage, page_url="https://bot.invalid/1")),
        *in_comment(render_review_comment(review)),
        *in_html(render_html(triage) + render_review_html(review), '<pre class="wrap command">'),
    ]
    for line in on_github:
        assert shlex.split(line) in meant
    at_the_desk = [
        *in_terminal(render_terminal(triage, build=BUILD, saved=LastTriage(triage))),
        *in_terminal(render_tests(triage, triage.tests, build=BUILD)),
        *in_terminal(render_review_terminal(review, build=BUILD)),
    ]
    meant = [[re.sub("^build/", f"{BUILD}/", word) for word in words] for words in meant]
    for line in at_the_desk:
        assert shlex.split(line) in meant
    if all(name.isprintable() and len(name) < 300 and "<!--" not in name for name in names):
        assert len(on_github) >= 8
        assert len(at_the_desk) >= 7


def test_a_command_that_a_log_cut_inside_quotes_is_left_out():
    triage = of(failing("a", failure=Failure.CRASH, reproduce="opt -passes='print<"))
    for text in (render_comment(triage), render_html(triage), render_tests(triage, triage.tests)):
        assert "-passes" not in text


@pytest.mark.parametrize(
    ("command", "build", "real"),
    [
        ('"build/bin/llc" \'a build/b\'', "/o", '/o"/bin/llc" \'a build/b\''),
        ("sh -c 'build/bin/opt | build/bin/llc'", "/o", "sh -c '/o/bin/opt | /o/bin/llc'"),
        ("(top=$PWD; cd a && $top/build/bin/llc)", "/o", "(top=$PWD; cd a && /o/bin/llc)"),
        ("(top=$PWD; cd a && $top/build/bin/llc)", "out", "(top=$PWD; cd a && $top/out/bin/llc)"),
    ],
)  # fmt: skip
def test_the_build_is_respelled_in_quotes_too(command, build, real):
    assert with_build(command, build) == real


def test_no_output_keeps_control_or_bidirectional_characters():
    triage, review = (appended(each, "\x1b[2J\x07\x9b\u202e\u2066\r.") for each in (TRIAGE, REVIEW))
    terminal = render_terminal(triage) + render_tests(triage, triage.tests)
    for text in (
        re.sub(r"\x1b\[\d+m", "", terminal + render_review_terminal(review)),
        render_comment(triage) + render_review_comment(review),
        render_html(triage) + render_review_html(review),
    ):
        assert {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} <= {"\n", "\t"}
