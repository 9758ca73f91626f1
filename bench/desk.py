"""`show` and `apply` on InstCombine's triage, beside `git apply` of the same patch."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.measure import REPLAY, Cost, llvm_trees, medians, run

SUITE = "llvm/test/Transforms/InstCombine"
TARGET_SECONDS = 0.2


def main() -> bool:
    if not (trees := llvm_trees()):
        return False
    checkout, build = trees
    with tempfile.TemporaryDirectory() as scratch:
        out, copy, log = (Path(scratch, name) for name in ("out", "llvm-project", "log"))
        env = {**os.environ, "XDG_STATE_HOME": scratch}

        def bot(*arguments: str | Path) -> Cost:
            return run([REPLAY[0], *arguments], log, env=env, check=True)

        bot("fix", checkout / SUITE, "--checkout", checkout, "--build", build, "--output-dir", out)
        shutil.copytree(checkout / SUITE, copy / SUITE)
        subprocess.run(["git", "init", "-q"], cwd=copy, check=True)

        def git_apply() -> Cost:
            cost = run(["git", "apply", out / "fixes.patch"], log, cwd=copy, check=True)
            run(["git", "apply", "--reverse", out / "fixes.patch"], log, cwd=copy, check=True)
            return cost

        commands = {
            "show": lambda: bot("show", "--checkout", checkout),
            "show changed": lambda: bot("show", "changed", "--checkout", checkout),
            "apply": lambda: bot("apply", "--from", out, "--checkout", copy),
            "apply --undo": lambda: bot("apply", "--undo", "--checkout", copy),
        }
        *costs, baseline = medians(*commands.values(), git_apply)
    for name, cost in zip(commands, costs, strict=True):
        verdict = "held" if cost.seconds < TARGET_SECONDS else "MISSED"
        print(f"  {name:<34}{cost.seconds:8.2f} s, target under {TARGET_SECONDS} s: {verdict}")
    print(f"  {'git apply':<34}{baseline.seconds:8.2f} s")
    return all(cost.seconds < TARGET_SECONDS for cost in costs)


if __name__ == "__main__":
    sys.exit(not main())
