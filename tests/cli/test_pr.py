import json

import pytest

from tests.fake_github.contract import load_contract
from tests.fake_github.fixtures import no_outside_settings, premerge_comment  # noqa: F401
from tests.fake_github.github import ACTIONS_BOT, NAME, FakeGitHub
from tests.fake_github.service import environment, patches_in


@pytest.fixture
def github(tmp_path, project):
    with FakeGitHub(tmp_path / "github", project.checkout, load_contract()) as fake:
        yield fake


@pytest.fixture
def pr(triage_bot, github, tmp_path):
    return lambda *args, **settings: triage_bot(
        "pr", *args, env=environment(github, tmp_path, **settings)
    )


def test_it_posts_a_fix_only_from_the_pull_requests_own_tree(github, project, pr):
    pull = github.repository.open_pull()
    github.repository.add_run(pull).add_job(log=project.lit("-v").stdout)
    options = ["--post", "--checkout", project.checkout, "--build", project.build]

    refused = pr(pull.number, *options)
    assert (refused.returncode, "does not hold the head" in refused.stderr) == (2, True)
    project.git(
        "pull", "-q", "--ff-only", str(github.repository.path), f"refs/pull/{pull.number}/head"
    )
    posted = pr(
        f"https://github.example/{NAME}/pull/{pull.number}/files", *options, repositories=None
    )
    assert posted.returncode == 0, posted.stderr
    project.git("apply", stdin=patches_in(*github.comments(pull.number)))
    assert project.lit().returncode == 0


def test_without_a_token_premerges_comment_serves(github, pr):
    pull = github.repository.open_pull()
    github.repository.add_run(pull).add_job()
    unread = pr(pull.number, github_token=None)
    assert (unread.returncode, "set TRIAGE_GITHUB_TOKEN" in unread.stderr) == (2, True)
    github.repository.add_comment(pull.number, ACTIONS_BOT, premerge_comment("add.ll"))
    done = pr(pull.number, "--format=json", "--exit-code", github_token=None)
    assert done.returncode == 1
    assert [t["name"] for t in json.loads(done.stdout)["tests"]] == ["LLVM :: CodeGen/NVPTX/add.ll"]
    assert not github.seen("POST")


def test_mistakes_get_one_line(github, pr):
    running = github.repository.open_pull()
    github.repository.add_run(running, None)
    for argument, cause in [("soon", "number or URL"), (1, "404"), (running.number, "no finished")]:
        done = pr(argument)
        [line] = done.stderr.splitlines()
        assert (done.returncode, cause in line) == (2, True)
