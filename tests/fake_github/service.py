"""The real `triage-bot serve` and `worker`, as processes that know only the fake GitHub."""

import contextlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.fake_github.github import NAME, SECRET, TOKEN

RELEASED = "cf4c51d"


def environment(github, data_dir, **settings):
    values = {
        "github_api_url": github.url,
        "github_token": TOKEN,
        "webhook_secret": SECRET,
        "repositories": NAME,
        "data_dir": data_dir,
        "poll_minutes": 0,
        **settings,
    }
    kept = {n: v for n, v in os.environ.items() if not n.startswith(("TRIAGE_", "GITHUB_"))}
    return kept | {f"TRIAGE_{n.upper()}": str(v) for n, v in values.items() if v is not None}


def unpack_released(folder, commit=RELEASED):
    """Puts the released commit in the folder. False if this clone lacks it."""
    root = Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", commit], cwd=root, capture_output=True)
    if not archive.returncode:
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return not archive.returncode


def eventually(condition, seconds=90):
    """Asks ever less often, since a condition that asks the service takes its processor."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(pause := min(pause * 1.5, 0.4))
    return result


def patches_in(comment):
    """What a person gets by copying the comment's diffs."""
    comment = comment.replace("# end of patch\n", "")
    return "".join(body for _, body in re.findall(r"(?ms)^(`{3,})diff\n(.*?)^\1$", comment))


class Service:
    def __init__(self, env, command="serve", tree=None):
        """`tree` holds another version of triage-bot to run."""
        env = env | {"PYTHONPATH": str(tree)} if tree else env
        self.lines = []
        self._serves = command == "serve"
        argv = [sys.executable, "-m", "triage_bot", command, *["--port=0"] * self._serves]
        self.process = subprocess.Popen(argv, env=env, cwd=tree, stderr=subprocess.PIPE, text=True)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(*self.lines, sep="", file=sys.stderr)

    def _read(self):
        with self.process.stderr as stream:
            for line in stream:
                self.lines.append(line)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.logged(r'listening on .* port ([0-9]+)')[1]}"

    def ready(self):
        self.logged("worker .* is ready")
        return self

    def logged(self, pattern):
        def found():
            ended = not self._reader.is_alive()
            match = next(filter(None, (re.search(pattern, line) for line in self.lines)), None)
            if ended and not match:
                raise RuntimeError(f"the service ended:\n{''.join(self.lines)}")
            return match

        return eventually(found)

    def outcomes(self):
        """Of the jobs that this process finished."""
        messages = (json.loads(line)["message"] for line in self.lines)
        return [each.split()[1] for each in messages if each.startswith("finished: ")]

    def metrics(self):
        text = requests.get(f"{self.url}/metrics", timeout=10).text
        return {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }

    def settle(self, seconds=90):
        """Waits until every stored delivery's job has ended."""

        def idle():
            metrics = self.metrics()
            unfinished = metrics.get(("triage_jobs", "unfinished"))
            return not metrics["triage_deliveries_waiting",] and not unfinished

        eventually(idle, seconds)

    @contextlib.contextmanager
    def disk_full(self):
        """Stands in for a full disk: none of its processes can write a byte to any file."""

        def limit(size):
            top = psutil.Process(self.process.pid)
            for each in (top, *top.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

        limit(0)
        try:
            yield
        finally:
            limit(psutil.RLIM_INFINITY)

    def kill(self):
        """`kill -9` of the process and of all that it started."""
        if self.process.poll() is None:
            children = psutil.Process(self.process.pid).children(recursive=True)
            for each in (self.process, *children):
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
        self.process.wait()
