"""The contract must be able to fail, or the fake's traffic is checked against nothing."""

import pytest

from tests.fake_github.contract import Violation, load_contract

COMMENTS = "/repos/{owner}/{repo}/issues/{issue_number}/comments"
CHECKS = "/repos/{owner}/{repo}/check-runs"


@pytest.mark.parametrize(
    ("method", "template", "query", "body"),
    [
        ("GET", COMMENTS, {"author": "x"}, None),
        ("GET", "/repos/{owner}/{repo}/pulls", {"state": "merged"}, None),
        ("POST", COMMENTS, {}, {}),
        ("POST", COMMENTS, {}, {"body": 1}),
        ("POST", COMMENTS, {}, {"body": "x", "pinned": True}),
        ("POST", CHECKS, {}, {"name": "x", "head_sha": "y", "conclusion": "fine"}),
    ],
)
def test_a_request_that_github_does_not_describe_is_refused(method, template, query, body):
    with pytest.raises(Violation):
        load_contract().request(method, template, query, body)


@pytest.mark.parametrize(
    ("status", "body"),
    [(201, {"id": "one"}), (201, {"text": "x"}), (201, {"user": {"nick": "x"}}), (200, {})],
)
def test_a_response_that_github_does_not_describe_is_refused(status, body):
    with pytest.raises(Violation):
        load_contract().response("POST", COMMENTS, status, body)


def test_a_webhook_that_github_does_not_describe_is_refused():
    payload = {"action": "completed", "workflow_run": {"conclusion": "broken"}}
    with pytest.raises(Violation, match="conclusion"):
        load_contract().webhook("workflow_run", payload)
