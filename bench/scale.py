"""A change that breaks 2,000 tests, beside one that breaks 200."""

import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.measure import REPLAY, Cost, compare, run
from demo.project import Project, add_generated_test, find_llvm, make_project


def broken_project(folder: Path, count: int) -> Project:
    """The demo's stale tests, over and over."""
    project = make_project(folder, find_llvm())
    if llvm_project := os.environ.get("LLVM_PROJECT_DIR"):
        add_generated_test(project, Path(llvm_project))
    suite = project.checkout / "llvm/test/CodeGen/NVPTX"
    stale = [file for file in sorted(suite.iterdir()) if file.name != "current.ll"]
    for number in range(count - len(stale)):
        file = stale[number % len(stale)]
        shutil.copy(file, file.with_stem(f"{file.stem}-{number}"))
    (folder / "lit.log").write_text(project.lit("-v").stdout)
    return project


def fix(project: Project, *options: str) -> tuple[Cost, Counter[str]]:
    folder = project.checkout.parent
    argv = [*REPLAY, folder / "lit.log", "--build", project.build, "--output-dir", folder, *options]
    cost = run(argv, folder / "out.txt", cwd=project.checkout, check=True)
    tests = json.loads((folder / "triage.json").read_text())["tests"]
    states = Counter(test["fix"]["state"] for test in tests)
    size = (folder / "comment.md").stat().st_size
    print(
        f"  {' '.join(options) or 'no budget'}: {cost.seconds:.1f} s, {dict(states)},"
        f" comment {size:,} bytes"
    )
    return cost, states


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        few, _ = fix(broken_project(Path(scratch, "few"), 200))
        project = broken_project(Path(scratch, "many"), 2000)
        many, states = fix(project)
        budget = round(many.seconds / 4)
        cut, partial = fix(project, f"--time-budget={budget}")
    held = compare("2,000 failures against 200", many.seconds, few.seconds, "s", 11)
    held &= compare("time taken against the budget", cut.seconds, budget, "s", 1.25)
    return held and states["verified"] == 2000 and set(partial) == {"verified", "not-tried"}


if __name__ == "__main__":
    sys.exit(not main())
