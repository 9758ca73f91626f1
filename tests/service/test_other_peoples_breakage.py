"""Premerge never runs on main, so what is broken there shows only in pull requests' runs."""

import pytest

from tests.fake_github.fixtures import advice, finished_run, xunit

X64, ARM64 = "Premerge Artifacts (Linux X64)", "Premerge Artifacts (Linux ARM64)"


def matrix_run(github, pull, x64, arm64, already_failing):
    """As LLVM's: the advisor lets the x64 job pass if it explains all, and skips AArch64."""
    run = github.repository.add_run(pull)
    run.add_job("Build and Test Linux AArch64")
    run.upload(xunit(*arm64), ARM64)
    run.add_job(conclusion="success" if set(x64) <= set(already_failing) else "failure")
    run.upload(xunit(*x64), X64)
    run.upload(advice(x64[0], already_failing), "workflow-args-x86-linux")
    return run


def test_a_break_that_keeps_aarch64_red_gets_no_comment(github, pull, handle):
    assert handle(matrix_run(github, pull, ["old.ll"], ["old.ll"], ["old.ll"])) == "silent"


@pytest.mark.parametrize(
    ("x64", "arm64"),
    [(["new.ll", "old.ll"], ["new.ll", "old.ll"]), (["old.ll"], ["new.ll", "old.ll"])],
    ids=["both jobs fail", "x64 passes"],
)
def test_only_the_authors_failure_is_put_to_the_author(github, pull, handle, stored, x64, arm64):
    assert handle(matrix_run(github, pull, x64, arm64, ["old.ll"])) == "created"
    assert stored() == {"new.ll": False, "old.ll": True}


def test_linuxs_excuse_is_none_for_windows(github, pull, handle):
    run = matrix_run(github, pull, ["old.ll"], ["old.ll"], ["old.ll"])
    run.add_job("Build and Test Windows")
    run.upload(xunit("old.ll"), "Premerge Artifacts (Windows)")
    assert handle(run) == "created"


def test_a_build_error_that_the_advisor_explained_gets_no_comment(github, pull, handle):
    log = "[1/9] Building\nFAILED: lib/A.cpp.o\nA.cpp:1:1: error: no\nninja: build stopped.\n"
    alone = github.repository.add_run(github.repository.open_pull())
    alone.add_job("Build and Test Linux AArch64", log=log)
    assert handle(alone) == "created"
    run = github.repository.add_run(pull)
    run.add_job("Build and Test Linux AArch64", log=log)
    run.add_job(conclusion="success", log=log)
    assert handle(run) == "silent"


def test_an_earlier_comment_stops_blaming_when_nothing_is_the_authors(github, pull, handle):
    handle(finished_run(github, pull, "new.ll"))
    github.repository.push(pull)
    assert handle(matrix_run(github, pull, ["old.ll"], ["old.ll"], ["old.ll"])) == "edited"
    assert "new.ll" not in github.comments(pull.number)[0]


def test_a_break_that_only_pull_requests_show_is_taken_back_from_the_first_to_meet_it(
    github, handle_on_each
):
    def pull_of(author):
        return github.repository.open_pull({f"llvm/lib/{author}.cpp": "\n"}, author)

    handle = handle_on_each
    assert handle(finished_run(github, pull_of("before"))) == "silent"
    github.repository.land({"llvm/lib/Break.cpp": "\n"})
    first, second, third, fourth = map(pull_of, ["first", "second", "third", "fourth"])
    assert handle(finished_run(github, first, "add.ll")) == "created"
    assert handle(finished_run(github, second, "add.ll", "own.ll")) == "created"
    assert "not from this change" not in github.comments(first.number)[0]
    downloads = len(github.seen("/zip"))
    assert handle(finished_run(github, third, "add.ll")) == "silent"
    assert len(github.seen("/zip")) == downloads + 1
    assert handle(finished_run(github, fourth, "add.ll")) == "silent"
    for pull in (first, second):
        [comment] = github.comments(pull.number)
        assert "1 is not from this change" in comment
