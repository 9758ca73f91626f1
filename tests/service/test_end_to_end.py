"""A fork's failed run ends as one comment whose diff makes the real lit pass."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import requests

from demo.project import Project
from tests.fake_github.action import Runner
from tests.fake_github.contract import load_contract
from tests.fake_github.github import FakeGitHub
from tests.fake_github.service import Service, environment, patches_in

LLVMS_TESTS = ("shift-opt.ll", "rotate_64.ll", "convert-fp-i8.ll", "bfe.ll")


@pytest.fixture(params=["own-suite", "llvm"])
def origin(request):
    """A checkout, a build of it, and the tests to run."""
    if request.param == "own-suite":
        return request.getfixturevalue("project"), ["llvm/test"]
    if not os.environ.get("LLVM_BUILD_DIR"):
        pytest.skip("set LLVM_BUILD_DIR to a build in which LLVM's NVPTX tests drift")
    lab = Project(request.getfixturevalue("llvm_project"), Path(os.environ["LLVM_BUILD_DIR"]))
    return lab, [f"llvm/test/CodeGen/NVPTX/{name}" for name in LLVMS_TESTS]


def build_command(origin):
    """Stands in for a compile: the same tools, configured for another checkout."""
    build = shlex.quote(str(origin.build))
    relative = os.path.relpath(origin.checkout, origin.build / "bin")  # as CMake writes it
    return f"""set -e
        mkdir -p "$BUILD_DIR/bin" "$BUILD_DIR/test"
        cp -P {build}/bin/* "$BUILD_DIR/bin"
        cp {build}/test/lit.site.cfg.py "$BUILD_DIR/test"
        sed -i -e "s#{origin.checkout}#$SOURCE_DIR#g; s#{origin.build}#$BUILD_DIR#g" \\
            -e "s#'{relative}#'$SOURCE_DIR#g" \\
            "$BUILD_DIR/bin/llvm-lit" "$BUILD_DIR/test/lit.site.cfg.py"
    """


def ci_machine(github, pull, origin, folder):
    machine = Project(folder / "llvm-project", folder / "llvm-project/build")
    subprocess.run(["git", "clone", "-qsn", github.repository.path, machine.checkout], check=True)
    machine.git("checkout", "-q", pull.merge)
    places = {"SOURCE_DIR": machine.checkout, "BUILD_DIR": machine.build}
    subprocess.run(build_command(origin), shell=True, env=os.environ | places, check=True)
    return machine


def apply_from_the_artifact(runner, machine):
    """Downloads the artifact into the build folder, and pastes the comment's command there."""
    [files] = [files for files in runner.artifacts.values() if "fixes.patch" in files]
    [posts] = [
        files for name, files in runner.artifacts.items() if name.startswith("workflow-args")
    ]
    [[comment]] = [json.loads(text) for name, text in posts.items() if name.startswith("comments")]
    [command] = re.findall(r"artifact\):\n\n```sh\n(.* < fixes.patch)\n", comment["body"])
    (machine.build / "fixes.patch").write_bytes(files["fixes.patch"])
    subprocess.run(command, shell=True, cwd=machine.build, check=True)


@pytest.mark.parametrize("compiler", ["ci", "operator"])
def test_the_comments_diff_makes_lit_pass(origin, compiler, tmp_path):
    source, tests = origin
    with FakeGitHub(tmp_path / "github", source.checkout, load_contract()) as github:
        pull = github.repository.open_pull()
        settings = {"public_url": "https://triage.example"}
        if compiler == "operator":
            settings |= {"build_command": build_command(source), "build_mounts": source.build}
        with Service(environment(github, tmp_path / "data", **settings)) as service:
            machine = ci_machine(github, pull, source, tmp_path / "ci")
            results = machine.build / "test-results.1.xml"
            failed = machine.lit("-v", f"--xunit-xml-output={results}", tests=tests)
            assert failed.returncode == 1
            run = github.repository.add_run(pull)
            run.add_job(log=failed.stdout)
            run.upload({results.name: results.read_bytes()})
            if compiler == "ci":
                runner = Runner(github, pull, tmp_path / "temp", {}, comments="true")
                runner.run(machine.checkout)
                assert not runner.summary, runner.log
                for name, files in runner.artifacts.items():
                    if not name.startswith("workflow-args"):  # the Action's own comment
                        run.upload(files, name)

            assert github.deliver(service.url, github.run_event(run)).status_code == 202
            service.settle(300)
            [comment] = github.comments(pull.number)
            link = comment.partition("curl -fsSL https://triage.example")[2].split()[0]
            served = requests.get(service.url + link, timeout=60).text
            page = requests.get(service.url + link.rpartition("/")[0], timeout=60).text

    addresses = re.findall(r"https://triage\.example/runs/\w+#(LLVM::[^)]+)\)", comment)
    assert addresses and all(f'id="{address}"' in page for address in addresses)

    assert {"ci": "CI job", "operator": "the bot's own build"}[compiler] in comment
    assert served and set(served.splitlines()) <= set(patches_in(comment).splitlines())
    if compiler == "ci":  # the comment that the Action would post in the service's place
        apply_from_the_artifact(runner, machine)
        from_artifact = machine.git("diff")
        machine.git("checkout", ".")
    machine.git("apply", stdin=patches_in(comment))
    assert compiler != "ci" or machine.git("diff") == from_artifact
    passed = machine.lit(tests=tests)
    assert passed.returncode == 0, passed.stdout + comment
    assert not list((tmp_path / "data").glob("workers/*/scratch/*"))
