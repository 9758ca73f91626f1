import subprocess
from dataclasses import replace

import pytest

from triage_bot.git.command import git
from triage_bot.records.json_report import to_json
from triage_bot.records.triage import (
    Behaviour,
    Cause,
    FailingTest,
    Failure,
    Fix,
    FixState,
    FunctionBehaviour,
    Semantics,
    Triage,
    Verdict,
)
from triage_bot.repair.diffs import make_diff
from triage_bot.worktree.saved import Saved

WRONG = Semantics(Behaviour.WRONG, (FunctionBehaviour("f", 1, Behaviour.WRONG),))
FIXES = {
    "X86/add.ll": Fix(review=Verdict.MECHANICAL),
    "X86/sub.ll": Fix(review=Verdict.CHANGED),
    "ARM/add.ll": Fix(review=Verdict.CHANGED),
    "ARM/table.ll": Fix(review=Verdict.SUSPICIOUS),
    "ARM/fence.ll": Fix(review=Verdict.SUSPICIOUS),
    "X86/wrong.ll": Fix(review=Verdict.SUSPICIOUS, semantics=WRONG),
}


class Desk:
    """A checkout of uncommitted tests, and a saved triage with a fix for each."""

    def __init__(self, root):
        self.root = root
        root.mkdir()
        git("init", "-q", cwd=root)

    def triage(self, fixes=FIXES, text=lambda name: "; RUN: true\n; CHECK: old\n"):
        self.old = {f"llvm/test/{name}": text(name) for name in fixes}
        self.new = {path: old.replace("old", "new") for path, old in self.old.items()}
        diffs = {path: make_diff(path, self.old[path], self.new[path]) for path in self.old}
        tests = []
        for (name, fix), path in zip(fixes.items(), self.old, strict=True):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(self.old[path].encode())
            fix = replace(fix, state=FixState.VERIFIED, diff=diffs[path])
            tests.append(FailingTest(f"LLVM :: {name}", path, failure=Failure.MISMATCH, fix=fix))
        names = [test.name for test in tests]
        causes = (Cause("one", tuple(names[:2])), Cause("two", tuple(names[2:])))
        self.result = Triage(tests=tuple(tests), causes=causes)
        Saved(self.root).keep(to_json(self.result), None)
        return self

    def output_dir(self, folder):
        folder.mkdir()
        (folder / "triage.json").write_text(to_json(self.result))
        return folder

    def fixed(self):
        """The tests that have their fix. Each of the others is as it was, and nothing else is there."""
        files = (file for file in (self.root / "llvm").rglob("*") if file.is_file())
        now = {str(file.relative_to(self.root)): file.read_bytes().decode() for file in files}
        assert now.keys() == self.old.keys()
        assert all(now[path] in (self.old[path], self.new[path]) for path in now)
        return {p.removeprefix("llvm/test/") for p in now if now[p] == self.new[p]}

    def shell(self, script, *prefix):
        command = [*prefix, "bash", "-c", script]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path / "llvm-project")
