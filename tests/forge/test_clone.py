import fcntl
import random
import time
from dataclasses import replace
from datetime import timedelta

import psutil
import pytest

from tests.fake_github.fixtures import STALE, TEST
from tests.fake_github.github import TOKEN
from tests.fake_github.repository import now
from tests.fake_github.service import eventually
from triage_bot.forge.clone import Clone, Conflict, Logged, target_of
from triage_bot.forge.mirror import Mirror
from triage_bot.forge.runs import get_pull
from triage_bot.git.command import GitError

LOWERING = "llvm/lib/Target/NVPTX/Lowering.cpp"


@pytest.fixture
def mirror(forge, tmp_path):
    return Mirror(tmp_path / "mirror.git", forge.remote)


@pytest.fixture
def clone(forge, tmp_path):
    return Clone(tmp_path / "clone.git", forge.remote)


@pytest.fixture
def recover(forge, mirror, clone):
    def tested_commit(pull, log, at=None):
        mirror.update("main")
        clone.borrow(mirror.path)
        target = target_of(forge, get_pull(forge, pull.number))
        return clone.tested_commit(pull.head, target, Logged.read(log.encode()), at or now())

    return tested_commit


def tree_of(clone, tested, target):
    clone.check_out(tested.commit, target)
    return {name: (target / name).read_text() for name in clone.changed(tested.base, tested.commit)}


def test_the_logged_merge_is_used_after_the_branch_moves(github, pull, recover):
    log = github.repository.add_run(pull).checkout_log
    github.repository.land({LOWERING: "int y;\n"})
    tested = recover(pull, log + f"+{'0' * 40}:refs/remotes/pull/1/merge")
    assert (tested.commit, tested.base) == (pull.merge, pull.base)


def test_a_merge_that_is_gone_is_made_again(github, pull, recover, clone, tmp_path):
    log = github.repository.add_run(pull).checkout_log.replace(pull.merge, "1" * 40)
    github.repository.land({LOWERING: "int y;\n"})
    tested = recover(pull, log)
    assert tested.base == pull.base
    assert list(tree_of(clone, tested, tmp_path / "job")) == ["llvm/lib/Target/NVPTX/Change.cpp"]


def test_a_merge_of_an_older_head_is_not_used(github, pull, recover, clone, tmp_path):
    log = github.repository.add_run(pull).checkout_log
    github.repository.push(pull, {TEST: "new\n"})
    assert tree_of(clone, recover(pull, log), tmp_path / "job")[TEST] == "new\n"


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


def test_a_conflict_or_a_refused_token_is_an_error(github, recover, mirror):
    pull = github.repository.open_pull({LOWERING: "int a;\n"})
    github.repository.land({LOWERING: "int b;\n"})
    with pytest.raises(Conflict):
        recover(pull, "")
    del github.logins[TOKEN]
    with pytest.raises(GitError, match="fetch"):
        mirror.update("main")


def test_a_checkout_holds_what_was_asked_and_no_link_or_token(github, recover, clone, tmp_path):
    (secret := tmp_path / "secret").write_text("key")
    pull = github.repository.open_pull({"link.ll": ("120000", str(secret))})
    job = tmp_path / "job"
    clone.check_out(recover(pull, "").commit, job, only=[TEST, "link.ll", "../out", "absent.ll"])
    assert (job / TEST).read_text() == STALE
    assert (job / "link.ll").read_text() == str(secret)
    assert not (job / LOWERING).exists()
    for config in tmp_path.glob("**/config"):
        assert "Authorization" not in config.read_text()


def test_a_killed_gits_lock_does_not_block_the_mirror(github, pull, recover, mirror):
    recover(pull, "")
    (mirror.path / "refs/heads/main.lock").touch()
    landed = github.repository.land({LOWERING: "int y;\n"})
    assert recover(pull, "").base == landed


@pytest.mark.parametrize("log", ["whole", "merge gone", "none"])
def test_a_layer_of_a_stack_gets_the_tree_that_was_tested(github, recover, clone, log):
    repository = github.repository
    lowest = repository.open_pull({"lowest": "1"})
    repository.land({LOWERING: "int y;\n"})
    repository.push(lowest, {"lowest": "2"})
    pull = repository.open_pull(
        {"top": "1"}, below=repository.open_pull({"mid": "1"}, below=lowest)
    )
    text = repository.add_run(pull).checkout_log
    logs = {"whole": text, "merge gone": text.replace(pull.merge, "1" * 40), "none": ""}
    tested = recover(pull, logs[log])
    assert clone.changed(tested.base, tested.commit) == ["top"]
    trees = [
        git("rev-parse", f"{commit}^{{tree}}")
        for git, commit in [(clone.git, tested.commit), (repository.git, pull.merge)]
    ]
    assert trees[0] == trees[1]


def test_a_fetch_past_its_budget_leaves_no_process_lock_or_pack(github, pull, recover, mirror):
    recover(pull, "")
    noise = random.Random(0)
    # git unpacks fewer than 100 objects as they come, and keeps more as a pack.
    tree = "".join(
        f"M 100644 inline f{n}\ndata 4000\n{noise.randbytes(2000).hex()}\n" for n in range(120)
    )
    header = "commit refs/heads/main\ncommitter T <t@example.invalid> 1 +0000\ndata 0\n"
    github.repository.git("fast-import", "--quiet", stdin=f"{header}from main^0\n{tree}".encode())
    github.on("POST /git/", bytes_per_second=40_000, times=2)
    with pytest.raises(GitError, match="time budget"):
        replace(mirror, deadline=time.monotonic() + 2).update("main")
    eventually(
        lambda: not [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(mirror.path)],
        3,
    )
    assert not list(mirror.path.glob("objects/*/tmp_*"))
    mirror.update("main")
    assert mirror.git("rev-parse", "main") == github.repository.git("rev-parse", "main")


def test_nobody_waits_for_a_job_that_holds_the_mirror(github, pull, recover, mirror):
    recover(pull, "")
    landed = github.repository.land({LOWERING: "int y;\n"})
    with (mirror.path / "triage-bot-turn").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert recover(pull, "").base == landed
    assert mirror.git("rev-parse", "main") != landed
