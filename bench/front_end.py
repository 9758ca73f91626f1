"""Faults seeded into clang's IR, which must show as a difference from the old check lines.

python -m bench.front_end [TESTS [SEED]]
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from bench import drift
from bench.measure import llvm_trees
from bench.semantics import seeded
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.change import Change
from triage_bot.sandbox.runner import open_runner
from triage_bot.semantics.changed import jobs_of
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import tool_of

TARGET = 0.85
_FUNCTIONS_PER_TEST = 3


def main(tests: int = 100, seed: int = 0, listed: bool = False) -> bool:
    if not (trees := llvm_trees()):
        return False
    tally = seeded(_jobs(*trees, tests, seed), Random(seed), effort=8)
    tally.target = TARGET
    print(*tally.missed * listed, *tally.rows(), sep="\n")
    return tally.share >= TARGET and not tally.errors


def _jobs(checkout: Path, build: Path, tests: int, seed: int) -> Iterator[Job]:
    """The first RUN line of each test that passes. Tests of intrinsics, which fill CodeGen's
    subfolders, are left out: they are thousands, and have little to seed a fault into."""
    folders = [folder for folder in drift.FOLDERS if folder.startswith("clang")]
    paths = drift.sample(checkout, folders, 10**6, seed)
    with open_runner(checkout, build) as runner:
        for path in [path for path in paths if path.count("/") == 3][:tests]:
            test = TestFile.of((checkout / path).read_bytes())
            first = "\n".join(test.lines[: test.runs[0].last_line]) if test.runs else ""
            rest = test.text[len(first) :].replace("RUN:", "run:")
            run = runner.lit(path, first + rest, record="always")
            jobs = jobs_of(Change(path, test, test, run.outputs), everything=True)
            job = next((job for job in jobs if job.output and tool_of(job.run) == "clang"), None)
            if job and run.passed:
                chosen = Random(path).sample(
                    job.functions, min(len(job.functions), _FUNCTIONS_PER_TEST)
                )
                yield replace(job, functions=tuple(chosen))


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:3]), listed=True))
