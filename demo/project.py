"""A small checkout and a build tree around installed LLVM tools, shaped like llvm-project's."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

SUITE = Path(__file__).with_name("suite")

_LAUNCHER = """#!/usr/bin/env python3
import sys

sys.path.insert(0, {lit!r})
if __name__ == "__main__":
    from lit.main import main

    main({{"config_map": {{{config!r}: {site!r}}}}})
"""
_SITE_CONFIG = """config.tools = {tools!r}
config.test_exec_root = {output!r}
lit_config.load_config(config, {config!r})
"""
_GENERATED = "llvm/test/CodeGen/NVPTX/generated.ll"
_INPUT = """; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_70 | FileCheck %s

define i64 @twice(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  ret i64 %sum
}
"""


@dataclass(frozen=True)
class Project:
    checkout: Path
    build: Path

    def lit(
        self, *options: str, tests: Iterable[str] = ("llvm/test",)
    ) -> subprocess.CompletedProcess[str]:
        command = [self.build / "bin/llvm-lit", *options, *tests]
        return subprocess.run(command, cwd=self.checkout, capture_output=True, text=True)

    def git(self, *args: str, stdin: str | None = None) -> str:
        author = ["-c", "user.name=triage-bot demo", "-c", "user.email=demo@example.invalid"]
        command = ["git", *author, *args]
        return subprocess.check_output(command, cwd=self.checkout, input=stdin, text=True)


def find_llvm() -> Path:
    """The folder of the LLVM tools: LLVM_BIN, or the newest that Debian's packages installed."""
    if given := os.environ.get("LLVM_BIN"):
        return Path(given)
    found = [path.parent for path in Path("/usr/lib").glob("llvm-*/bin/FileCheck")]
    if not found:
        raise SystemExit("no LLVM tools: run `make setup`, or set LLVM_BIN")
    return max(found, key=lambda folder: int(folder.parent.name.removeprefix("llvm-")))


def make_project(dest: Path, llvm_bin: Path) -> Project:
    project = Project(dest.resolve() / "llvm-project", dest.resolve() / "build")
    shutil.copytree(SUITE, project.checkout / "llvm/test", ignore=shutil.ignore_patterns("__*"))
    project.git("init", "-qb", "main")
    project.git("add", "-A")
    project.git("commit", "-qm", "Add tests with stale checks")
    make_build(project.build, project.checkout, llvm_bin)
    return project


def make_build(build: Path, checkout: Path, llvm_bin: Path) -> None:
    (build / "bin").mkdir(parents=True)
    (build / "test").mkdir()
    for tool in llvm_bin.iterdir():
        if tool.name != "llvm-lit":
            (build / "bin" / tool.name).symlink_to(tool.resolve())
    config, site = str(checkout / "llvm/test/lit.cfg.py"), build / "test/lit.site.cfg.py"
    site.write_text(
        _SITE_CONFIG.format(tools=str(build / "bin"), output=str(build / "test"), config=config)
    )
    # Debian has moved lit once.
    lit = next(llvm_bin.resolve().parent.glob("**/utils/lit/lit/main.py")).parent.parent
    if other := os.environ.get("LIT_DIR"):  # a copy in the build, where the sandbox can read it
        lit = Path(shutil.copytree(other, build / "other-lit"))
    launcher = build / "bin/llvm-lit"
    launcher.write_text(_LAUNCHER.format(lit=str(lit), config=config, site=str(site)))
    launcher.chmod(0o755)


def add_generated_test(project: Project, llvm_project: Path) -> None:
    """A test whose checks LLVM's own script wrote, and which then went stale."""
    utils = project.checkout / "llvm/utils"
    utils.mkdir()
    source = llvm_project.resolve() / "llvm/utils"
    subprocess.run(
        ["cp", "-R", source / "UpdateTestChecks", *source.glob("update_*.py"), utils], check=True
    )
    test = project.checkout / _GENERATED
    test.write_text(_INPUT)
    script = [sys.executable, "-B", utils / "update_llc_test_checks.py"]
    subprocess.run([*script, "--llc-binary", project.build / "bin/llc", test], check=True)
    test.write_text(test.read_text().replace("%rd<", "%rd<1"))
    project.git("add", "-A")
    project.git("commit", "-qm", "Add a test with generated checks")
