"""What the fake knows: a real git repository, and its pull requests and runs."""

import hashlib
import io
import itertools
import os
import secrets
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

WORKFLOW = ".github/workflows/premerge.yaml"
new_id = itertools.count(1000).__next__


def now():
    return datetime.now(UTC).replace(microsecond=0)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@dataclass
class Comment:
    issue: int
    author: str
    body: str
    association: str = "NONE"
    id: int = field(default_factory=new_id)
    updated_at: datetime = field(default_factory=now)


@dataclass
class Pull:
    number: int
    author: str
    branch: str
    fork_id: int
    head: str = ""
    base: str = ""  # what `merge` merged the head into
    merge: str = ""
    trunk: str = ""  # main at the time; `base` too, unless this is a layer of a stack
    below: "Pull | None" = None  # the next lower layer of its stack
    state: str = "open"
    labels: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    updated_at: datetime = field(default_factory=now)


@dataclass
class Artifact:
    name: str
    data: bytes
    created_at: datetime
    expired: bool = False
    id: int = field(default_factory=new_id)

    def __post_init__(self):
        self.size = len(self.data)
        self.digest = f"sha256:{hashlib.sha256(self.data).hexdigest()}"


@dataclass
class Job:
    name: str
    conclusion: str
    log: bytes | None  # None once it has expired
    started_at: datetime
    completed_at: datetime
    id: int = field(default_factory=new_id)


@dataclass
class Run:
    pull: Pull | None
    head: str
    branch: str
    conclusion: str | None  # None while it runs
    created_at: datetime
    updated_at: datetime
    checkout_log: str = ""
    attempt: int = 1
    path: str = WORKFLOW
    jobs: list = field(default_factory=list)
    artifacts: list = field(default_factory=list)
    id: int = field(default_factory=new_id)

    def add_job(self, name="Build and Test Linux", conclusion=None, log=""):
        """`log` follows the checkout step's output; None makes a log that has expired."""
        if log is not None:
            lines = (self.checkout_log + log).splitlines()
            stamp = f"{self.updated_at:%Y-%m-%dT%H:%M:%S}.1234567Z"
            log = "".join(["\ufeff", *(f"{stamp} {line}\n" for line in lines)]).encode()
        started = self.updated_at - timedelta(seconds=20)
        self.jobs.append(Job(name, conclusion or self.conclusion, log, started, self.updated_at))
        return self.jobs[-1]

    def upload(self, files, name="Premerge Artifacts (Linux X64)"):
        data = files if isinstance(files, bytes) else zipped(files)
        self.artifacts.append(Artifact(name, data, self.updated_at - timedelta(seconds=5)))
        return self.artifacts[-1]

    def rerun(self, conclusion):
        """A new attempt, a minute later. The old one's artifacts stay listed."""
        self.attempt += 1
        self.conclusion = conclusion
        self.updated_at += timedelta(minutes=1)
        self.jobs = []


class Repository:
    """Holds the commits of `source`'s HEAD as its main branch, or starts empty."""

    def __init__(self, path, source=None):
        self.path = path
        self.pulls, self.runs, self.comments, self.check_runs = {}, {}, [], []
        self.roles = {}  # of collaborators, by login
        path.mkdir(parents=True)
        self.git("init", "-q", "--bare", "-b", "main")
        if source:
            objects = Path(source, ".git/objects").resolve()
            (path / "objects/info/alternates").write_text(f"{objects}\n")
            self.git("fetch", "-q", str(source), "HEAD:main")

    def git(self, *args, stdin=None, **env):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        argv = ["git", "-C", self.path, *identity, *args]
        return subprocess.check_output(argv, input=stdin, env=os.environ | env).decode().strip()

    def commit(self, parent, files):
        """`files` maps paths to text, to (mode, text), or to None for a deletion."""
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.git("read-tree", parent or "--empty", **index)
            for name, content in files.items():
                if content is None:
                    line = f"0 {'0' * 40}\t{name}\n".encode()
                    self.git("update-index", "--index-info", stdin=line, **index)
                    continue
                mode, text = content if isinstance(content, tuple) else ("100644", content)
                blob = self.git("hash-object", "-w", "--stdin", stdin=os.fsencode(text))
                self.git("update-index", "--add", "--cacheinfo", f"{mode},{blob},{name}", **index)
            tree = self.git("write-tree", **index)
        parents = ["-p", parent] if parent else []
        return self.git("commit-tree", tree, *parents, "-m", secrets.token_hex(4))

    def land(self, files):
        """A commit on main."""
        tip = self.git("for-each-ref", "--format=%(objectname)", "refs/heads/main")
        commit = self.commit(tip, files)
        self.git("update-ref", "refs/heads/main", commit)
        return commit

    def open_pull(self, files=None, author="contributor", below=None):
        """From a fork; or with `below`, as the next layer of one of GitHub's stacks."""
        number = new_id()
        pull = self.pulls[number] = Pull(number, author, f"topic-{number}", new_id())
        pull.head, pull.below = below.head if below else self.git("rev-parse", "main"), below
        if below:
            self.git("update-ref", f"refs/heads/{below.branch}", below.head)
        self.push(pull, files)
        return pull

    def push(self, pull, files=None):
        files = files or {"llvm/lib/Target/NVPTX/Change.cpp": f"// {new_id()}\n"}
        self.force_push(pull, self.commit(pull.head, files))

    def force_push(self, pull, head):
        pull.trunk = self.git("rev-parse", "main")
        pull.updated_at = max(now(), pull.updated_at + timedelta(seconds=1))
        base = pull.below.merge if pull.below else pull.trunk
        tree = self.git("merge-tree", "--write-tree", base, head)
        merge = self.git("commit-tree", tree, "-p", base, "-p", head, "-m", "Merge")
        self.git("update-ref", f"refs/pull/{pull.number}/head", head)
        self.git("update-ref", f"refs/pull/{pull.number}/merge", merge)
        pull.head, pull.base, pull.merge = head, base, merge

    def add_run(self, pull, conclusion="failure"):
        """A run that has just ended, after any other of this head. For no pull request, on main."""
        head = pull.head if pull else self.git("rev-parse", "main")
        earlier = [run.updated_at for run in self.runs.values() if run.head == head]
        end = max([now(), *(time + timedelta(seconds=1) for time in earlier)])
        run = Run(pull, head, pull.branch if pull else "main", conclusion, now() - _RUN_TIME, end)
        if pull:
            run.checkout_log = (
                "##[group]Fetching the repository\n"
                "[command]/usr/bin/git -c protocol.version=2 fetch --no-tags --depth=2 origin"
                f" +{pull.merge}:refs/remotes/pull/{pull.number}/merge\n##[endgroup]\n"
                f"HEAD is now at {pull.merge[:9]} Merge {pull.head} into {pull.base}\n"
            )
        self.runs[run.id] = run
        return run

    def add_comment(self, issue, author, body, association="NONE"):
        self.comments.append(Comment(issue, author, body, association))
        return self.comments[-1]

    def pull_patches(self, pull):
        """Each changed file's hunks, as GitHub shows them."""
        span = f"{pull.base}...{pull.head}"
        diffs = {
            n: self.git("diff", span, "--", n)
            for n in self.git("diff", "--name-only", span).split()
        }
        return {name: diff[diff.index("@@") :] for name, diff in diffs.items()}


_RUN_TIME = timedelta(seconds=30)
