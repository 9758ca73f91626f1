import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import samples
from triage_bot.git.checkout import Checkout
from triage_bot.pipeline import diagnose, resolve
from triage_bot.repair.build import BuildRepairer
from triage_bot.repair.case import Options
from triage_bot.sandbox.runner import RunOptions


class Suite:
    """The demo's project, emptied, to which a test adds its own files."""

    def __init__(self, project, triage_bot):
        self.project = project
        self._triage_bot = triage_bot
        self.folder = project.checkout / "llvm/test/T"
        self.utils = project.checkout / "llvm/utils"
        shutil.rmtree(project.checkout / "llvm/test/CodeGen")
        self.folder.mkdir()
        self.utils.mkdir()

    def use_stand_in(self):
        stand_in = Path(__file__).with_name("stand_in_updater.py")
        shutil.copy(stand_in, self.utils / "update_llc_test_checks.py")

    def use_real_scripts(self, llvm_project):
        shutil.copytree(
            llvm_project / "llvm/utils/UpdateTestChecks", self.utils / "UpdateTestChecks"
        )
        for script in (llvm_project / "llvm/utils").glob("update_*.py"):
            shutil.copy(script, self.utils)

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def generate(self, name, script="update_llc_test_checks.py", *options):
        env = {**os.environ, "PATH": f"{self.project.build}/bin:{os.environ['PATH']}"}
        command = [sys.executable, "-B", self.utils / script, *options, self.folder / name]
        subprocess.run(command, env=env, check=True, cwd=self.project.build)

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def triage(self, report=None, base_build=None, semantics=False, **options):
        """By file name. The report is lit's own, unless one is given."""
        project = self.project
        checkout = Checkout(project.checkout)
        found = diagnose(samples.reports(report or project.lit("-v").stdout), checkout)
        before = {file: file.read_bytes() for file in self.folder.iterdir()}
        repairer = BuildRepairer(
            checkout, project.build, base_build, RunOptions(**options), Options(semantics)
        )
        self.result = resolve(found, repairer=repairer)
        assert {file: file.read_bytes() for file in self.folder.iterdir()} == before
        return {test.path.rpartition("/")[2]: test for test in self.result.tests}

    def command(self, *args, cwd=None, **options):
        """Runs triage-bot as a user does, in the checkout and with its build."""
        build = () if "--build" in args else ("--build", self.project.build)
        return self._triage_bot(*args, *build, cwd=cwd or self.project.checkout, **options)

    def json(self, *args, **options):
        """The tests of the command's JSON, by file name."""
        self.done = self.command(*args, "--format=json", **options)
        assert self.done.returncode == 0, self.done.stderr
        tests = json.loads(self.done.stdout)["tests"]
        return {test["path"].rpartition("/")[2]: test for test in tests}

    def replay(self, report, *options, **more):
        return self.json("replay", "-", *options, stdin=report, **more)

    def tool(self, name, script, build=None):
        """Puts a shell script into the build, as a STAND-IN for a changed compiler."""
        file = (build or self.project.build) / "bin" / name
        file.unlink(missing_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    def write_stale(self, *names, runs=""):
        """Hand-written tests that expect another number than they get."""
        for name in names:
            self.write(name, f"{runs}; RUN: echo 'add r1, 2' | FileCheck %s\n; CHECK: add r1, 1\n")

    def commit(self):
        self.project.git("add", "-A")
        self.project.git("commit", "-qm", "Add tests")

    def report_failing(self, *names):
        """A report in which these tests are mismatches, whatever they do here."""
        outputs = {n: samples.external(samples.mismatch(path=f"llvm/test/T/{n}")) for n in names}
        return samples.log({f"LLVM :: T/{name}": output for name, output in outputs.items()})

    def apply_and_pass(self):
        self.project.git("apply", stdin=self.result.patch(include_suspicious=True))
        run = self.project.lit(
            "-v", tests=[test.path for test in self.result.tests if test.fix.diff]
        )
        assert run.returncode == 0, run.stdout


@pytest.fixture
def suite(project, triage_bot):
    return Suite(project, triage_bot)


@pytest.fixture(params=["stand-in", "real scripts"])
def scripted(request, suite):
    if request.param == "stand-in":
        suite.use_stand_in()
    else:
        suite.use_real_scripts(request.getfixturevalue("llvm_project"))
    return suite
