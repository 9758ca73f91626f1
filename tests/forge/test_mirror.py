import time
from datetime import timedelta

import pytest

from tests.fake_github.fixtures import STALE, TEST
from tests.fake_github.github import TOKEN
from tests.fake_github.repository import now
from triage_bot.forge.mirror import GitError, Mirror

LOWERING = "llvm/lib/Target/NVPTX/Lowering.cpp"


@pytest.fixture
def mirror(tmp_path):
    return Mirror(tmp_path / "mirror.git", time.monotonic() + 300)


@pytest.fixture
def recover(forge, mirror):
    def tested_commit(pull, log, at=None, token=TOKEN):
        where = {"head": pull.head, "branch": "main", "log": log.encode(), "at": at or now()}
        return mirror.tested_commit(forge.clone_url, token, **where)

    return tested_commit


def tree_of(mirror, tested, target):
    mirror.check_out(tested.commit, target)
    return {
        name: (target / name).read_text() for name in mirror.changed(tested.base, tested.commit)
    }


def test_the_logged_merge_is_used_after_the_branch_moves(github, pull, recover):
    log = github.repository.add_run(pull).checkout_log
    github.repository.land({LOWERING: "int y;\n"})
    tested = recover(pull, log + f"+{'0' * 40}:refs/remotes/pull/1/merge")
    assert (tested.commit, tested.base) == (pull.merge, pull.base)


def test_a_merge_that_is_gone_is_made_again(github, pull, recover, mirror, tmp_path):
    log = github.repository.add_run(pull).checkout_log.replace(pull.merge, "1" * 40)
    github.repository.land({LOWERING: "int y;\n"})
    tested = recover(pull, log)
    assert tested.base == pull.base
    assert list(tree_of(mirror, tested, tmp_path / "job")) == ["llvm/lib/Target/NVPTX/Change.cpp"]


def test_a_merge_of_an_older_head_is_not_used(github, pull, recover, mirror, tmp_path):
    log = github.repository.add_run(pull).checkout_log
    github.repository.push(pull, {TEST: "new\n"})
    assert tree_of(mirror, recover(pull, log), tmp_path / "job")[TEST] == "new\n"


def test_a_base_that_is_not_on_the_branch_is_not_used(github, pull, recover):
    git = github.repository.git
    forged = github.repository.commit(pull.base, {TEST: "forged\n"})
    merge = git("commit-tree", f"{forged}^{{tree}}", "-p", forged, "-p", pull.head, "-m.")
    git("update-ref", "refs/pull/1/head", merge)
    tested = recover(pull, f"+{merge}:refs/remotes/pull/1/merge\nMerge {pull.head} into {forged}")
    assert tested.base == pull.base
    assert tested.commit != merge


def test_without_a_log_the_base_is_the_branch_at_the_runs_start(github, pull, recover, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", (now() + timedelta(hours=2)).isoformat())
    github.repository.land({LOWERING: "int y;\n"})
    assert recover(pull, "", at=now() + timedelta(hours=1)).base == pull.base


def test_a_conflict_or_a_refused_token_is_an_error(github, recover):
    pull = github.repository.open_pull({LOWERING: "int a;\n"})
    github.repository.land({LOWERING: "int b;\n"})
    with pytest.raises(GitError, match="merge-tree"):
        recover(pull, "")
    with pytest.raises(GitError, match="fetch"):
        recover(pull, "", token="wrong")


def test_a_checkout_holds_what_was_asked_and_no_link_or_token(github, recover, mirror, tmp_path):
    (secret := tmp_path / "secret").write_text("key")
    pull = github.repository.open_pull({"link.ll": ("120000", str(secret))})
    job = tmp_path / "job"
    mirror.check_out(recover(pull, "").commit, job, only=[TEST, "link.ll", "../out", "absent.ll"])
    assert (job / TEST).read_text() == STALE
    assert (job / "link.ll").read_text() == str(secret)
    assert not (job / LOWERING).exists()
    for config in (mirror.path / "config", job / ".git/config"):
        assert "Authorization" not in config.read_text()


def test_a_killed_gits_lock_does_not_block_the_mirror(github, pull, recover, mirror):
    recover(pull, "")
    (mirror.path / "refs/heads/main.lock").touch()
    landed = github.repository.land({LOWERING: "int y;\n"})
    assert recover(pull, "").base == landed
