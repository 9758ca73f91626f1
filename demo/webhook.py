"""From a webhook to a comment: the real service, against a fake GitHub on loopback."""

import subprocess
import sys
import tempfile
from pathlib import Path

from demo.project import Project, find_llvm, make_project
from tests.fake_github.github import FakeGitHub
from tests.fake_github.service import Service, environment


def main(project: Project) -> str:
    """Prints the steps, and returns the comment. `project` must still have its stale tests."""
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder, "github"), project.checkout) as github,
        Service(environment(github, Path(folder, "data"))) as service,
    ):
        pull = github.repository.open_pull()
        print(f"A fork opens pull request {pull.number}. Its CI job runs lit, then triage-bot.")
        results, output = Path(folder, "test-results.1.xml"), Path(folder, "triage-bot")
        log = project.lit("-v", f"--xunit-xml-output={results}").stdout
        replay = ["replay", results, "--build", project.build, "--output-dir", output]
        argv = [sys.executable, "-m", "triage_bot", *replay, "--no-sandbox"]  # as action.yml does
        subprocess.run(argv, cwd=project.checkout, check=True, stdout=subprocess.DEVNULL)
        run = github.repository.add_run(pull)
        run.add_job(log=log)
        run.upload({results.name: results.read_bytes()})
        run.upload({f.name: f.read_bytes() for f in output.iterdir()}, "triage-bot (Linux X64)")

        answer = github.deliver(service.url, github.run_event(run))
        print(f"GitHub posts workflow_run to {answer.url}: {answer.status_code} {answer.text}")
        service.settle()
        [comment] = github.comments(pull.number)
    print("The service fetches the results, checks the CI job's patch, and comments:\n")
    print(comment)
    return comment


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(make_project(Path(scratch), find_llvm()))
