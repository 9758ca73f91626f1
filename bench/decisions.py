"""Failures of `-verify` tests, and MLIR's hand-written mismatches, that get a patch.

Each patch is one that lit passes. `python -m bench.decisions PATH...` picks the tests.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from bench.measure import REPLAY, llvm_trees

SUITES = ("clang/test/Sema", "mlir/test/Dialect")
TARGET = 0.6

Test = dict[str, Any]


def fix(trees: tuple[Path, Path], *arguments: str) -> list[Test]:
    options = ("--checkout", trees[0], "--build", trees[1], "--no-semantics", "--no-reduce")
    command = [REPLAY[0], "fix", *options, "--format=json", *arguments]
    tests: list[Test] = json.loads(subprocess.check_output(command))["tests"]
    return tests


def still_parses(test: Test) -> bool:
    """By the bot's own reading. A tool that rejects an option never gets to its input."""
    rejected_option = any(d["actual"] and not d["line"] for d in test["diagnostics"])
    return not rejected_option and not any("no longer parses" in r for r in test["fix"]["reasons"])


def share(what: str, tests: list[Test]) -> float:
    patched = sum(test["fix"]["state"] == "verified" for test in tests)
    print(f"  {what}: {patched} of {len(tests)} ({patched / (len(tests) or 1):.1%})")
    return patched / (len(tests) or 1)


def main() -> bool:
    if not (trees := llvm_trees()):
        return False
    tests = fix(trees, *(sys.argv[1:] or SUITES))
    verify = [test for test in tests if test["failure"] == "verify"]
    for project in ("clang", "mlir"):
        own = [test for test in verify if test["path"].startswith(project)]
        share(f"-verify failures of {project}", own)
        share("  whose input still parses", [*filter(still_parses, own)])
    parsing = share("-verify failures whose input still parses", [*filter(still_parses, verify)])

    by_hand = {
        test["path"]: test
        for test in tests
        if (test["failure"], test["authoring"]) == ("mismatch", "hand-written")
        and test["path"].startswith("mlir")
    }
    share("MLIR's hand-written mismatches", [*by_hand.values()])
    proposals: dict[tuple[str, ...], list[str]] = {}
    for path, test in by_hand.items():
        if test["fix"]["accept"]:
            proposals.setdefault(tuple(test["fix"]["accept"]), []).append(path)
    for rewrites, paths in proposals.items():
        again = fix(trees, *(f"--accept={rewrite}" for rewrite in rewrites), *paths)
        by_hand |= {test["path"]: test for test in again}
        share(f"  with {', '.join(rewrites)}", again)
    return min(parsing, share("  with each proposal accepted", [*by_hand.values()])) >= TARGET


if __name__ == "__main__":
    raise SystemExit(not main())
