"""A stand-in for GitHub's runner, which takes the steps of action.yml, and for issue-write.

Unless asked to, it does not run pip: it links the packages that the Action would install.
"""

import fnmatch
import json
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import yaml
from packaging.requirements import Requirement

from tests.fake_github.github import ACTIONS_BOT, ACTIONS_TOKEN, NAME

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
# `steps.upload-comment.outcome`, but not `'pull_request'`
_NAME = re.compile(r"'[^']*'|([a-z][\w-]*(?:\.[\w-]+)+)")


class Runner:
    """One job. The legs of a matrix share `artifacts`, which holds each one's files by its name."""

    def __init__(
        self, github, pull, temp, artifacts, *, arch="X64", index=0, status="failure", **inputs
    ):
        self.temp, self.artifacts, self.log = temp, artifacts, ""
        temp.mkdir(parents=True, exist_ok=True)
        (temp / "summary").touch()
        # -S hides the packages of this environment, which LLVM's runners do not have.
        (python := temp / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
        python.chmod(0o755)
        defaults = {name: each["default"] for name, each in ACTION["inputs"].items()}
        self.inputs = defaults | {"python": str(python)} | inputs
        self.context = {f"inputs.{name}": value for name, value in self.inputs.items()} | {
            "github.event_name": "pull_request",
            "github.event.pull_request.number": pull.number,
            "github.event.pull_request.head.sha": pull.head,
            "github.token": ACTIONS_TOKEN,
            "github.api_url": github.url,
            "github.job": "build",
            "strategy.job-index": index,
            "job.status": status,
            "runner.os": "Linux",
            "runner.arch": arch,
            "runner.temp": temp,
        }

    @property
    def summary(self):
        return (self.temp / "summary").read_text()

    def run(self, workspace, *, pip=False):
        for _ in self.steps(workspace, pip=pip):
            pass
        return self

    def steps(self, workspace, *, pip=False):
        """Yields each step's id once it is taken, so that jobs can be interleaved."""
        for step in ACTION["runs"]["steps"]:
            assert step["continue-on-error"]
            outcome, outputs = "skipped", {}
            if self._evaluate(step.get("if", "True")):
                if step.get("id") == "install" and not pip:
                    passed = self._link_packages()
                elif "download-artifact" in step.get("uses", ""):
                    passed = self._download(step["with"])
                elif "uses" in step:
                    passed, outputs = self._upload(step["with"])
                else:
                    passed, outputs = self._shell(step, workspace)
                outcome = "success" if passed else "failure"
            prefix = f"steps.{step.get('id')}"
            self.context[f"{prefix}.outcome"] = outcome
            self.context |= {f"{prefix}.outputs.{name}": each for name, each in outputs.items()}
            yield step.get("id")

    def _evaluate(self, expression):
        def value(found):
            return repr(str(self.context.get(found[1], ""))) if found[1] else found[0]

        return eval(_NAME.sub(value, expression).replace("&&", "and").replace("||", "or"))

    def _expand(self, text):
        return re.sub(r"\$\{\{ (.+?) \}\}", lambda found: str(self._evaluate(found[1])), str(text))

    def _shell(self, step, workspace):
        (output := self.temp / "output").write_text("")
        env = {
            **{name: each for name, each in os.environ.items() if re.match("PATH|HOME|PIP_", name)},
            "RUNNER_TEMP": self.temp,
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_REPOSITORY": NAME,
            "GITHUB_OUTPUT": output,
            "GITHUB_STEP_SUMMARY": self.temp / "summary",
            **{name: self._expand(text) for name, text in step["env"].items()},
        }
        bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(bash, cwd=workspace, env=env, capture_output=True, text=True)
        self.log += done.stdout + done.stderr
        return not done.returncode, dict(x.split("=", 1) for x in output.read_text().splitlines())

    def _download(self, options):
        assert options["merge-multiple"]  # or each artifact would get a folder
        folder = Path(self._expand(options["path"]))
        for artifact in fnmatch.filter(self.artifacts, options["pattern"]):
            for name, data in self.artifacts[artifact].items():
                folder.mkdir(exist_ok=True)
                (folder / name).write_bytes(data)
        return True

    def _upload(self, options):
        name, path = self._expand(options["name"]), Path(self._expand(options["path"]))
        files = [path] if path.is_file() else list(path.glob("*"))
        if not files:
            return True, {}
        if name in self.artifacts and self._expand(options["overwrite"]) != "True":
            return False, {}
        self.artifacts[name] = {file.name: file.read_bytes() for file in files}
        return True, {"artifact-url": "https://ci.example/artifact"}

    def _link_packages(self):
        github = self.inputs["comments"] == "true" or self.inputs["mode"] != "triage"
        argv = [sys.executable, ROOT / "action/requirements.py", *["--github"] * github]
        wanted = list(map(Requirement, subprocess.check_output(argv, text=True).splitlines()))
        links = {"triage_bot": ROOT / "triage_bot"}
        for requirement in wanted:  # it grows
            package = metadata.distribution(requirement.name)
            tops = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
            links |= {top: package.locate_file(top) for top in tops}
            extras = [{"extra": extra} for extra in ("", *requirement.extras)]
            wanted += [
                needed
                for needed in map(Requirement, package.requires or ())
                if not needed.marker or any(map(needed.marker.evaluate, extras))
            ]
        (folder := self.temp / "triage-bot-packages").mkdir()
        for name, target in links.items():
            (folder / name).symlink_to(target)
        return True


def issue_write(github, pull, artifacts):
    """What LLVM's workflow does once the run has ended."""
    for name, files in artifacts.items():
        texts = [text for file, text in files.items() if file.startswith("comments")]
        for text in texts if name.startswith("workflow-args") else ():
            for comment in json.loads(text):
                if "id" in comment:
                    [old] = [c for c in github.repository.comments if c.id == comment["id"]]
                    assert old.author == ACTIONS_BOT
                    old.body = comment["body"]
                else:
                    github.repository.add_comment(pull.number, ACTIONS_BOT, comment["body"])
