"""The one fake GitHub: its REST API, artifact storage, git and webhooks, all on loopback.

With a `Contract`, every request, response and webhook is checked against GitHub's OpenAPI
description. What that cannot say is coded here: see the comments.
"""

import hmac
import json
import re
import threading
import uuid
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import urlencode

import jwt
import requests

from tests.fake_github.repository import WORKFLOW, Repository, new_id, now
from tests.fake_github.server import Fault, Host, Reply, error, match, paged, serve_git

NAME = "llvm/llvm-project"
TOKEN = "token-of-the-bot"
BOT = "triage-bot-user"
APP_ID = 77
APP_BOT = "triage-app[bot]"
APP_PERMISSIONS = {
    "actions": "read",
    "contents": "read",
    "issues": "read",
    "pull_requests": "write",
    "checks": "write",
}
ACTIONS_TOKEN = "token-of-a-workflow"
ACTIONS_BOT = "github-actions[bot]"
SECRET = "the webhook's secret"
_REPO = "/repos/{owner}/{repo}"
_ROUTES = []


def route(method, template):
    def register(handler):
        _ROUTES.append((method, template, handler))
        return handler

    return register


def _time(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _user(login):
    return {"login": login, "id": 1}


def sign(body, secret=SECRET):
    return f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"


class FakeGitHub:
    def __init__(self, folder, source=None, contract=None):
        self.repository = Repository(folder / f"{NAME}.git", source)
        self.requests = []
        self.problems = []  # broken contracts, and errors in the fake
        self.app_public_key = None
        self.private = False
        self._folder, self._contract = folder, contract
        self.app_permissions = dict(APP_PERMISSIONS)
        self.app_events = ["workflow_run", "issue_comment"]
        self.logins = {TOKEN: BOT, ACTIONS_TOKEN: ACTIONS_BOT}
        self._faults, self._blobs = [], {}
        self.lock = threading.RLock()  # hold it to change several things unseen
        self._api = Host(partial(self._answer, self._apply), self.problems)
        self._storage = Host(partial(self._answer, self._download), self.problems)
        self.url = self._api.url
        self._repo_url = f"{self.url}/repos/{NAME}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._api.close()
        self._storage.close()
        assert not self.problems, "\n".join(self.problems)

    def on(self, pattern, reply=None, **options):
        self._faults.append(Fault(pattern, reply, **options))
        return self._faults[-1]

    def seen(self, pattern):
        return [request for request in self.requests if re.search(pattern, str(request))]

    def comments(self, issue, author=BOT):
        return [c.body for c in self.repository.comments if (c.issue, c.author) == (issue, author)]

    # Webhooks

    def run_event(self, run, repository=NAME):
        record = self._run(run)
        payload = {"action": "completed", "workflow_run": record}
        return self._event("workflow_run", payload, repository)

    def comment_event(self, comment, action="created"):
        pull = self.repository.pulls.get(comment.issue)
        issue = {"number": comment.issue, "user": _user(pull.author if pull else "reporter")}
        if pull:
            issue["pull_request"] = {"url": f"{self._repo_url}/pulls/{pull.number}"}
        payload = {"action": action, "issue": issue, "comment": self._comment(comment)}
        return self._event("issue_comment", payload, NAME)

    def push_event(self, pull, action="synchronize", label=None):
        record = {"number": pull.number, "head": {"sha": pull.head}}
        payload = {
            "action": action,
            "pull_request": record | {"updated_at": _time(pull.updated_at)},
        }
        payload |= {"label": {"name": label}} if label else {}
        return self._event("pull_request", payload, NAME)

    def deliver(self, url, event, *, guid=None, secret=SECRET, form=False):
        name, payload = event
        text = json.dumps(payload)
        body = (urlencode({"payload": text}) if form else text).encode()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded" if form else "application/json",
            "X-GitHub-Event": name,
            "X-GitHub-Delivery": guid or str(uuid.uuid4()),
            "X-Hub-Signature-256": sign(body, secret),
        }
        return requests.post(f"{url}/webhook", data=body, headers=headers, timeout=10)

    def _event(self, name, payload, repository):
        payload["repository"] = {"full_name": repository}
        return name, self._contract.webhook(name, payload) if self._contract else payload

    # Dispatch

    def _answer(self, apply, request):
        with self.lock:
            self.requests.append(request)
            fault = self._take_fault(request)
        if not fault:
            return apply(request)
        reply = apply(request) if fault.applied else None
        if fault.call:
            fault.call()
        reply = fault.reply or reply or apply(request)
        return replace(reply, bytes_per_second=fault.bytes_per_second)

    def _take_fault(self, request):
        for fault in self._faults:
            if fault.times and re.search(fault.pattern, str(request)):
                if fault.skip:
                    fault.skip -= 1
                    continue
                fault.times -= 1
                return fault
        return None

    def _apply(self, request):
        if request.path.startswith("/git/"):
            return serve_git(self._folder, request, list(self.logins))
        assert request.headers["X-GitHub-Api-Version"]
        template, handler, values = next(
            (template, handler, values)
            for method, template, handler in _ROUTES
            if method == request.method and (values := match(template, request.path)) is not None
        )
        if self._contract:
            self._contract.request(request.method, template, request.query, request.json)
        name = f"{values.pop('owner')}/{values.pop('repo')}" if "repo" in values else NAME
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        request.login = self.logins.get(token)
        as_app = template.startswith("/app") or template.endswith("/installation")
        if as_app:
            claims = jwt.decode(token, self.app_public_key, algorithms=["RS256"])
            assert (scheme, claims["iss"]) == ("Bearer", str(APP_ID))
        elif not request.login and (token or request.method != "GET"):
            return error(401, "Bad credentials")
        with self.lock:
            try:
                reply = handler(self, request, *values.values()) if name == NAME else None
            except LookupError:
                reply = None
        reply = reply or error(404, "Not Found")
        if self._contract:
            reply.body = self._contract.response(request.method, template, reply.status, reply.body)
        return reply

    def _redirect(self, request, id, data):
        if not request.login:
            return error(401, "Requires authentication")
        link = f"/storage/{id}/{uuid.uuid4()}"
        self._blobs[link] = data
        return Reply(302, None, {"Location": f"{self._storage.url}{link}?sig=signed"})

    def _download(self, request):
        """Another origin, which refuses the token."""
        if "Authorization" in request.headers:
            return Reply(403, b"")
        return Reply(200, self._blobs.pop(request.path), {"Content-Type": "application/zip"})

    # Who is asking

    @route("GET", "/user")
    def _whoami(self, request):
        if request.login != BOT:
            return error(403, "Resource not accessible by integration")
        return Reply(200, _user(BOT) | {"user_view_type": "private"})

    @route("GET", "/app")
    def _app(self, request):
        return Reply(200, {"id": APP_ID, "slug": APP_BOT.removesuffix("[bot]")})

    @route("GET", _REPO + "/installation")
    def _installation(self, request):
        return Reply(200, {"id": 5, "permissions": self.app_permissions, "events": self.app_events})

    @route("POST", "/app/installations/{installation_id}/access_tokens")
    def _access_token(self, request, _installation):
        token = f"ghs_{uuid.uuid4().hex * 4}"
        self.logins[token] = APP_BOT
        return Reply(201, {"token": token, "expires_at": _time(now() + timedelta(hours=1))})

    @route("GET", _REPO)
    def _get_repository(self, request):
        urls = {
            "url": self._repo_url,
            "html_url": f"{self.url}/{NAME}",
            "clone_url": f"{self.url}/git/{NAME}.git",
        }
        return Reply(
            200, {"full_name": NAME, "default_branch": "main", "private": self.private, **urls}
        )

    @route("GET", _REPO + "/collaborators/{username}/permission")
    def _permission(self, request, login):
        """Anyone may read a public repository."""
        role = self.repository.roles.get(login, "read")
        legacy = {"maintain": "write", "triage": "read"}.get(role, role)
        return Reply(200, {"permission": legacy, "role_name": role})

    @route("GET", _REPO + "/git/commits/{commit_sha}")
    def _get_commit(self, request, sha):
        date = self.repository.git("log", "-1", "--format=%cI", sha)
        parents = [{"sha": each} for each in self.repository.git("rev-parse", f"{sha}^@").split()]
        return Reply(200, {"sha": sha, "committer": {"date": date}, "parents": parents})

    # Pull requests

    def _pull(self, pull):
        trunk = {"ref": "main", "sha": pull.trunk}
        return {
            "user": _user(pull.author),
            **({"stack": {"base": trunk}} if pull.below else {}),
            "number": pull.number,
            "url": f"{self._repo_url}/pulls/{pull.number}",
            "state": pull.state,
            "updated_at": _time(pull.updated_at),
            "labels": [{"name": name} for name in pull.labels],
            "head": {"sha": pull.head, "ref": pull.branch, "repo": {"id": pull.fork_id}},
            "base": {"sha": pull.below.head, "ref": pull.below.branch} if pull.below else trunk,
        }

    @route("GET", _REPO + "/pulls")
    def _list_pulls(self, request):
        pulls = [
            self._pull(pull)
            for pull in self.repository.pulls.values()
            if request.query.get("head") in (None, f"{pull.author}:{pull.branch}")
            if request.query.get("state", "open") in ("all", pull.state)
        ]
        return paged(self.url, request, pulls)

    @route("GET", _REPO + "/pulls/{pull_number}")
    def _get_pull(self, request, number):
        return Reply(200, self._pull(self.repository.pulls[int(number)]))

    @route("GET", _REPO + "/pulls/{pull_number}/files")
    def _list_files(self, request, number):
        patches = self.repository.pull_patches(self.repository.pulls[int(number)])
        return paged(self.url, request, [{"filename": n, "patch": p} for n, p in patches.items()])

    def _review(self, review):
        return {
            "user": _user(review["by"]),
            "body": review["body"],
            "commit_id": review["commit_id"],
        }

    @route("GET", _REPO + "/pulls/{pull_number}/reviews")
    def _list_reviews(self, request, number):
        reviews = self.repository.pulls[int(number)].reviews
        return paged(self.url, request, [self._review(review) for review in reviews])

    @route("POST", _REPO + "/pulls/{pull_number}/reviews")
    def _create_review(self, request, number):
        """One range outside the diff, or across hunks, fails the whole review."""
        pull, review = self.repository.pulls[int(number)], request.json
        patches = self.repository.pull_patches(pull)
        for comment in review["comments"]:
            first, last = comment.get("start_line"), comment["line"]
            hunks = re.findall(r"(?m)^@@ \S+ \+(\d+),(\d+)", patches.get(comment["path"], ""))
            inside = any(int(at) <= (first or last) and last < int(at) + int(n) for at, n in hunks)
            if not inside or (first and first >= last):
                return error(422, "Unprocessable Entity")
        assert review["event"] == "COMMENT" and review["body"], "it would stay pending"
        pull.reviews.append(review | {"by": request.login})
        return Reply(200, self._review(pull.reviews[-1]))

    # Comments

    def _comment(self, comment):
        return {
            "id": comment.id,
            "url": f"{self._repo_url}/issues/comments/{comment.id}",
            "user": _user(comment.author),
            "body": comment.body,
            "author_association": comment.association,
            "updated_at": _time(comment.updated_at),
        }

    def _own_comment(self, request, id):
        mine = {c.id: c for c in self.repository.comments if c.author == request.login}
        return mine[int(id)]

    @route("GET", _REPO + "/issues/{issue_number}/comments")
    def _list_comments(self, request, number):
        comments = [
            self._comment(comment)
            for comment in self.repository.comments
            if comment.issue == int(number)
            if _time(comment.updated_at) >= request.query.get("since", "")
        ]
        return paged(self.url, request, comments)

    @route("POST", _REPO + "/issues/{issue_number}/comments")
    def _create_comment(self, request, number):
        if len(request.json["body"]) > 65_536:
            return error(422, "Body is too long (maximum is 65536 characters)")
        comment = self.repository.add_comment(int(number), request.login, request.json["body"])
        return Reply(201, self._comment(comment))

    @route("PATCH", _REPO + "/issues/comments/{comment_id}")
    def _edit_comment(self, request, id):
        if len(request.json["body"]) > 65_536:
            return error(422, "Body is too long (maximum is 65536 characters)")
        comment = self._own_comment(request, id)
        comment.body, comment.updated_at = request.json["body"], now()
        return Reply(200, self._comment(comment))

    @route("DELETE", _REPO + "/issues/comments/{comment_id}")
    def _delete_comment(self, request, id):
        self.repository.comments.remove(self._own_comment(request, id))
        return Reply(204)

    # Actions

    def _run(self, run):
        url = f"{self._repo_url}/actions/runs/{run.id}"
        owner = _user(run.pull.author if run.pull else "llvm")
        return {
            "id": run.id,
            "url": url,
            "html_url": f"{self.url}/{NAME}/actions/runs/{run.id}",
            "jobs_url": f"{url}/jobs",
            "artifacts_url": f"{url}/artifacts",
            "run_attempt": run.attempt,
            "path": run.path,
            "event": "pull_request" if run.pull else "push",
            "status": "completed" if run.conclusion else "in_progress",
            "conclusion": run.conclusion,
            "head_sha": run.head,
            "head_branch": run.branch,
            "head_repository": {"id": run.pull.fork_id if run.pull else 1, "owner": owner},
            "pull_requests": [],  # as for every fork
            "created_at": _time(run.created_at),
            "updated_at": _time(run.updated_at),
        }

    @route("GET", _REPO + "/actions/runs/{run_id}")
    def _get_run(self, request, id):
        return Reply(200, self._run(self.repository.runs[int(id)]))

    @route("GET", _REPO + "/actions/workflows/{workflow_id}")
    def _get_workflow(self, request, name):
        if not WORKFLOW.endswith(f"/{name}"):
            return None
        url = f"{self._repo_url}/actions/workflows/{name}"
        return Reply(200, {"name": "CI Checks", "path": WORKFLOW, "state": "active", "url": url})

    @route("GET", _REPO + "/actions/workflows/{workflow_id}/runs")
    def _list_runs(self, request, workflow):
        query = request.query
        start, end = query.get("created", "2000-01-01T00:00Z..2100-01-01T00:00Z").split("..")
        records = [
            self._run(run)
            for run in reversed(self.repository.runs.values())
            if run.path.endswith(f"/{workflow}")
            if datetime.fromisoformat(start) <= run.created_at <= datetime.fromisoformat(end)
        ]
        filters = [name for name in ("event", "status", "head_sha") if name in query]
        found = [
            each
            for each in records
            # `status` takes a conclusion too.
            if all(query[name] in (each[name], each["conclusion"]) for name in filters)
        ]
        return paged(self.url, request, found[:1000], "workflow_runs")

    @route("GET", _REPO + "/actions/runs/{run_id}/jobs")
    def _list_jobs(self, request, id):
        jobs = [
            {
                "id": job.id,
                "url": f"{self._repo_url}/actions/jobs/{job.id}",
                "name": job.name,
                "status": "completed",
                "conclusion": job.conclusion,
                "started_at": _time(job.started_at),
                "completed_at": _time(job.completed_at),
            }
            for job in self.repository.runs[int(id)].jobs
        ]
        return paged(self.url, request, jobs, "jobs")

    @route("GET", _REPO + "/actions/jobs/{job_id}/logs")
    def _job_log(self, request, id):
        job = {job.id: job for run in self.repository.runs.values() for job in run.jobs}[int(id)]
        return error(410, "Gone") if job.log is None else self._redirect(request, id, job.log)

    @route("GET", _REPO + "/actions/runs/{run_id}/artifacts")
    def _list_artifacts(self, request, id):
        artifacts = [
            {
                "id": artifact.id,
                "name": artifact.name,
                "size_in_bytes": artifact.size,
                "digest": artifact.digest,
                "expired": artifact.expired,
                "created_at": _time(artifact.created_at),
                "archive_download_url": f"{self._repo_url}/actions/artifacts/{artifact.id}/zip",
            }
            for artifact in self.repository.runs[int(id)].artifacts
        ]
        return paged(self.url, request, artifacts, "artifacts")

    @route("GET", _REPO + "/actions/artifacts/{artifact_id}/{archive_format}")
    def _artifact(self, request, id, _format):
        artifact = {a.id: a for run in self.repository.runs.values() for a in run.artifacts}[
            int(id)
        ]
        return (
            error(410, "Gone") if artifact.expired else self._redirect(request, id, artifact.data)
        )

    # Checks

    @route("GET", _REPO + "/commits/{ref}/check-runs")
    def _list_check_runs(self, request, sha):
        wanted = (sha, request.query["check_name"])
        found = [c for c in self.repository.check_runs if (c["head_sha"], c["name"]) == wanted]
        return paged(self.url, request, found, "check_runs")

    @route("POST", _REPO + "/check-runs")
    def _create_check_run(self, request):
        if request.login != APP_BOT:
            return error(403, "You must authenticate via a GitHub App.")
        id = new_id()
        own = {"id": id, "url": f"{self._repo_url}/check-runs/{id}", "app": {"id": APP_ID}}
        self.repository.check_runs.append(request.json | own | {"check_suite": {"id": 1}})
        return Reply(201, self.repository.check_runs[-1])

    @route("PATCH", _REPO + "/check-runs/{check_run_id}")
    def _edit_check_run(self, request, id):
        check = {check["id"]: check for check in self.repository.check_runs}[int(id)]
        check.update(request.json)
        return Reply(200, check)
