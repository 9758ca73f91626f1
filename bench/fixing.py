"""A sandboxed, verified and reviewed fix, beside LLVM's update scripts and lit."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from bench.measure import REPLAY, Cost, compare, llvm_trees, medians, run


@dataclass(frozen=True)
class Trees:
    checkout: Path
    build: Path
    scratch: Path

    def lit(self, paths: list[str], verbosity: str, log: str) -> Cost:
        tests = (self.checkout / path for path in paths)
        return run([self.build / "bin/llvm-lit", "-j2", verbosity, *tests], self.scratch / log)

    def ours(self, command: str, *arguments: str | Path) -> Cost:
        """The baseline reduces no crash, so neither do we."""
        trees = ["--checkout", self.checkout, "--build", self.build]
        argv = [REPLAY[0], command, *arguments, *trees, "-j2", "--no-reduce", "--format=json"]
        return run(argv, self.scratch / "triage.json", cwd=self.checkout, check=True)

    def replay(self, *options: str) -> Cost:
        return self.ours("replay", self.scratch / "report.log", *options)

    def tests(self) -> list[dict]:
        """Of our last run."""
        tests = json.loads((self.scratch / "triage.json").read_text())["tests"]
        print(f"  {dict(Counter(test['fix']['state'] for test in tests))}")
        return tests

    def by_hand(self, paths: list[str]) -> Cost:
        """As a developer does it, in the checkout; the files are put back afterwards."""
        originals = {self.checkout / path: (self.checkout / path).read_bytes() for path in paths}
        path = f"{self.build}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
        argv = [self.checkout / "llvm/utils/update_any_test_checks.py", "-j2", *originals]
        log = self.scratch / "update.log"
        try:
            update = run(argv, log, cwd=self.scratch, env={**os.environ, "PATH": path})
            return Cost(update.seconds + self.lit(paths, "-s", "rerun.log").seconds)
        finally:
            for file, content in originals.items():
                file.write_bytes(content)

    def failing(self, suite: str) -> list[dict]:
        print(f"  {suite}:")
        self.lit([f"llvm/test/{suite}"], "-v", "report.log")
        self.replay("--no-semantics")
        return self.tests()


def instcombine(trees: Trees) -> bool:
    paths = [test["path"] for test in trees.failing("Transforms/InstCombine")]
    replay, checked, fix, scripts, first_run = medians(
        lambda: trees.replay("--no-semantics"),
        trees.replay,
        lambda: trees.ours("fix", *paths, "--no-semantics"),
        lambda: trees.by_hand(paths),
        lambda: trees.lit(paths, "-v", "first.log"),
    )
    loop = first_run.seconds + scripts.seconds
    held = compare(f"replay of {len(paths)} failures", replay.seconds, scripts.seconds, "s", 0.75)
    held &= compare("with the behaviour check", checked.seconds, scripts.seconds, "s", 1.5)
    return held & compare("fix, beside lit, scripts and lit", fix.seconds, loop, "s", 0.7)


def nvptx(trees: Trees) -> bool:
    """Only the tests that one script regenerates: the baseline does nothing for the others."""
    fixes = {test["path"]: test["fix"] for test in trees.failing("CodeGen/NVPTX")}
    paths = [path for path, fix in fixes.items() if len(fix["by"]) == 1 and fix["command"]]
    trees.lit(paths, "-v", "report.log")
    replay, scripts = medians(lambda: trees.replay("--no-semantics"), lambda: trees.by_hand(paths))
    what = f"replay of {len(paths)} scripted failures"
    return compare(what, replay.seconds, scripts.seconds, "s", 0.75)


def main() -> bool:
    if not (found := llvm_trees()):
        return False
    if subprocess.check_output(["git", "status", "--porcelain", "llvm/test"], cwd=found[0]):
        print("  not measured: the baseline rewrites tests, and the checkout has changes")
        return False
    with tempfile.TemporaryDirectory() as scratch:
        trees = Trees(*found, Path(scratch))
        return instcombine(trees) & nvptx(trees)


if __name__ == "__main__":
    sys.exit(not main())
