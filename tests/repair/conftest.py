import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import samples
from triage_bot.pipeline import diagnose, resolve
from triage_bot.repair.sandboxed import BuildRepairer


class Suite:
    """The demo's project, emptied, to which a test adds its own files."""

    def __init__(self, project):
        self.project = project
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

    def triage(self, report=None, **options):
        """By file name. The report is lit's own, unless one is given."""
        project = self.project
        found = diagnose(samples.reports(report or project.lit("-v").stdout), project.checkout)
        before = {file: file.read_bytes() for file in self.folder.iterdir()}
        self.result = resolve(
            found, repairer=BuildRepairer(project.checkout, project.build, **options)
        )
        assert {file: file.read_bytes() for file in self.folder.iterdir()} == before
        return {test.path.rpartition("/")[2]: test for test in self.result.tests}

    def claim_failing(self, *names):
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
def suite(project):
    return Suite(project)


@pytest.fixture(params=["stand-in", "real scripts"])
def scripted(request, suite):
    if request.param == "stand-in":
        suite.use_stand_in()
    else:
        suite.use_real_scripts(request.getfixturevalue("llvm_project"))
    return suite
