import pytest

from triage_bot.forge.client import Unavailable
from triage_bot.forge.runs import find_pull, get_pull, get_run, latest_run


def test_a_forks_pull_request_is_found_until_its_head_moves(github, forge, pull):
    run = get_run(forge, github.repository.add_run(pull).id, 1)
    assert find_pull(forge, run).number == pull.number
    github.repository.push(pull)
    assert find_pull(forge, run) is None


def test_the_open_pull_request_of_a_reused_branch_wins(github, forge, pull):
    closed = github.repository.open_pull()
    closed.branch, closed.fork_id, closed.head = pull.branch, pull.fork_id, pull.head
    closed.state = "closed"
    run = get_run(forge, github.repository.add_run(pull).id, 1)
    assert find_pull(forge, run).number == pull.number


def test_another_forks_run_of_the_same_commit_does_not_count(github, forge, pull):
    copy = github.repository.open_pull(author="mallory")
    copy.head, copy.branch = pull.head, pull.branch
    github.repository.add_run(copy)
    assert latest_run(forge, get_pull(forge, pull.number)) is None


def test_the_latest_run_is_the_last_with_results(github, forge, pull):
    runs = [
        github.repository.add_run(pull, conclusion)
        for conclusion in ("success", "failure", "cancelled", "skipped", None)
    ]
    assert latest_run(forge, get_pull(forge, pull.number)).id == runs[1].id


def test_an_event_can_be_ahead_of_the_api_or_behind_it(github, forge, pull):
    run = github.repository.add_run(pull, None)
    with pytest.raises(Unavailable):
        get_run(forge, run.id, 1)
    run.rerun("success")
    assert get_run(forge, run.id, 1) is None
