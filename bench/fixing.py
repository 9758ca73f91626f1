"""A sandboxed, verified and reviewed fix, beside lit, LLVM's update scripts and lit again."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from bench.critical_path import CORES
from bench.measure import REPLAY, Cost, compare, llvm_trees, medians, run
from triage_bot.filecheck.testfile import HEADER_NOTE

LARGE = "llvm/test/CodeGen/AMDGPU/freeze.ll"
UNCHECKED, CHECKED, AGAIN = "no behaviour check", "with the behaviour check", "again, with it"
# For each set of tests, the targets of its rows
ROWS = {
    "large": {UNCHECKED: 0.75},
    "instcombine": {UNCHECKED: 0.7, CHECKED: 1.2, AGAIN: 0.45},
    "riscv": {CHECKED: 1.2, AGAIN: 0.45},
}
_SUITES = {"instcombine": ("Transforms/InstCombine", None), "riscv": ("CodeGen/RISCV", 40)}
_ROUNDS = {"large": 3, "instcombine": 2, "riscv": 1}
_AT_A_TIME = 100  # tests, in looking for those that fail


@dataclass(frozen=True)
class Trees:
    checkout: Path
    build: Path
    scratch: Path

    def lit(self, paths: list[str], *options: str) -> Cost:
        tests = (self.checkout / path for path in paths)
        return run([self.build / "bin/llvm-lit", "-j2", *options, *tests], self.scratch / "lit.log")

    def fix(self, paths: list[str], row: str, program: list[str] | None = None) -> Cost:
        """The baseline reduces no crash, so neither do we."""
        options = ["--checkout", self.checkout, "--build", self.build, "-j2", "--no-reduce"]
        options += ["--format=json", *["--no-semantics"] * (row == UNCHECKED)]
        cache = str(self.scratch / "cache") if program or row == AGAIN else ""
        argv = [*(program or REPLAY[:1]), "fix", *paths, *options]
        return run(argv, self.scratch / "triage.json", cache, check=True)

    def by_hand(self, paths: list[str]) -> Cost:
        """As a developer does it, in the checkout; the files are put back afterwards."""
        originals = {self.checkout / path: (self.checkout / path).read_bytes() for path in paths}
        path = f"{self.build}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
        argv = [self.checkout / "llvm/utils/update_any_test_checks.py", "-j2", *originals]
        first, log = self.lit(paths, "-v"), self.scratch / "update.log"
        try:
            update = run(argv, log, cwd=self.scratch, env={**os.environ, "PATH": path})
            return Cost(first.seconds + update.seconds + self.lit(paths, "-s").seconds)
        finally:
            for file, content in originals.items():
                file.write_bytes(content)

    def failing(self, suite: str, most: int | None) -> list[str]:
        """With `most`, the first of a seeded order, among those that a script regenerates."""
        files = sorted((self.checkout / "llvm/test" / suite).rglob("*.ll"))
        files = [file for file in files if not most or HEADER_NOTE.encode() in file.read_bytes()]
        paths, failing = [str(file.relative_to(self.checkout)) for file in files], []
        Random(0).shuffle(paths)
        step, report = min(_AT_A_TIME, 5 * most) if most else len(paths), self.scratch / "lit.json"
        while paths and len(failing) < (most or sys.maxsize):
            some, paths = paths[:step], paths[step:]
            self.lit(some, "-q", f"--output={report}")
            names = {
                t["name"] for t in json.loads(report.read_text())["tests"] if t["code"] == "FAIL"
            }
            failing += [path for path in some if path.replace("llvm/test/", "LLVM :: ") in names]
        return failing[:most]

    def critical_path(self, paths: list[str], row: str) -> str:
        """This run also fills the store, for `fix` again."""
        times = self.scratch / "times.json"
        self.fix(paths, row, [sys.executable, "-m", "bench.critical_path", str(times)])
        work, chain, python = json.loads(times.read_text())
        return (
            f"on {CORES} cores, {row}, worked out from times on one: {max(chain, python):.1f} s"
            f" of {work:.1f} s (longest chain {chain:.1f} s, main process {python:.1f} s)"
        )


def measure(trees: Trees, name: str, paths: list[str], rounds: int) -> bool:
    if not paths:
        print(f"  {name}: not measured, since no test fails")
        return False
    rows = ROWS[name]
    path = trees.critical_path(paths, CHECKED if CHECKED in rows else UNCHECKED)
    tests = json.loads((trees.scratch / "triage.json").read_text())["tests"]
    print(
        f"  {name}: {dict(Counter(test['fix']['state'] for test in tests))}\n  {path}", flush=True
    )
    ours = (partial(trees.fix, paths, row) for row in rows)
    baseline, *costs = medians(partial(trees.by_hand, paths), *ours, rounds=rounds)
    held = [
        compare(row, cost.seconds, baseline.seconds, "s", target)
        for (row, target), cost in zip(rows.items(), costs, strict=True)
    ]
    return all(held) and bool(tests)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--rounds", type=int, help=f"default: {_ROUNDS}")
    parser.add_argument("--tests", type=int, help="at most this many of a suite")
    parser.add_argument("--large", default=LARGE, help="the one large test")
    given = parser.parse_args()
    if not (found := llvm_trees()):
        return False
    if subprocess.check_output(["git", "status", "--porcelain", "llvm/test"], cwd=found[0]):
        print("  not measured: the baseline rewrites tests, and the checkout has changes")
        return False
    held = True
    with tempfile.TemporaryDirectory() as scratch:
        trees = Trees(*found, Path(scratch))
        for name in given.rows:
            suite, most = _SUITES.get(name, ("", None))
            paths = trees.failing(suite, given.tests or most) if suite else [given.large]
            held &= measure(trees, name, paths, given.rounds or _ROUNDS[name])
    return held


if __name__ == "__main__":
    sys.exit(not main())
