"""A sandboxed, verified and reviewed fix, beside update_any_test_checks.py and a lit rerun."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.measure import REPLAY, Cost, compare, llvm_trees, medians, run

SUITES = ("CodeGen/NVPTX", "Transforms/InstCombine")


def measure(what: str, paths: list[str], checkout: Path, build: Path, folder: Path) -> bool:
    log, result = folder / "lit.log", folder / "triage.json"
    lit = build / "bin/llvm-lit"
    run([lit, "-v", *(checkout / path for path in paths)], log)

    def ours() -> Cost:
        options = ["--checkout", checkout, "--build", build, "-j2", "--format=json"]
        return run([*REPLAY, log, *options], result, check=True)

    ours()
    tests = json.loads(result.read_text())["tests"]
    originals = {checkout / test["path"]: (checkout / test["path"]).read_bytes() for test in tests}

    def by_hand() -> Cost:
        """As a developer does it, in the checkout; the files are put back afterwards."""
        env = {
            **os.environ,
            "PATH": f"{build}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        script = checkout / "llvm/utils/update_any_test_checks.py"
        try:
            update = run([script, "-j2", *originals], folder / "update.log", cwd=folder, env=env)
            rerun = run([lit, "-j2", "-s", *originals], folder / "rerun.log", cwd=folder, env=env)
        finally:
            for file, content in originals.items():
                file.write_bytes(content)
        return Cost(update.seconds + rerun.seconds)

    print(f"  {what}: {dict(Counter(test['fix']['state'] for test in tests))}")
    cost, baseline = medians(ours, by_hand)
    held = compare(f"fixing {len(tests)} failures", cost.seconds, baseline.seconds, "s", 0.75)
    scripted = [
        test["path"] for test in tests if len(test["fix"]["by"]) == 1 and test["fix"]["command"]
    ]
    if not held and len(scripted) < len(tests):
        # This explains a miss, and does not make up for it.
        measure("of those, the ones that one script regenerates", scripted, checkout, build, folder)
    return held


def main() -> bool:
    if not (trees := llvm_trees()):
        return False
    if subprocess.check_output(["git", "status", "--porcelain", "llvm/test"], cwd=trees[0]):
        print(
            "  not measured: the baseline rewrites tests, and the checkout has changes of its own"
        )
        return False
    with tempfile.TemporaryDirectory() as scratch:
        held = [measure(suite, [f"llvm/test/{suite}"], *trees, Path(scratch)) for suite in SUITES]
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
