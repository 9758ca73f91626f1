"""Faults seeded into the IR that opt prints for LLVM's tests.

python -m bench.semantics [--tests N] [--effort N] [--seed N] [--list]
"""

import argparse
import shlex
import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

from bench.compiling import compiled_jobs
from bench.ir_faults import FAULTS
from bench.measure import llvm_trees
from bench.seeding import TARGET, Tally
from triage_bot.records.triage import Behaviour, HeldTo
from triage_bot.semantics.backends.table import backend_of
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.job import Job

FOLDERS = tuple(
    f"llvm/test/Transforms/{n}" for n in ("InstCombine", "InstSimplify", "SLPVectorizer")
)
_CHECKED = (Behaviour.PROVED, Behaviour.TESTED)
_FUNCTIONS_PER_TEST = 3


def main(tests: int = 120, effort: int = 8, seed: int = 0, listed: bool = False) -> bool:
    """An `effort` of 8 is what a run with a few changed functions has, and 1 a large run's."""
    if not (trees := llvm_trees()):
        return False
    jobs = islice(compiled_jobs(*trees, FOLDERS, _FUNCTIONS_PER_TEST, seed), tests)
    tally = seeded(jobs, Random(seed), effort)
    print(*tally.missed * listed, *tally.rows(), sep="\n")
    return tally.share >= TARGET and not tally.errors


def seeded(jobs: Iterable[Job], random: Random, effort: int) -> Tally:
    tally, seconds, functions = Tally(), 0.0, 0
    for job in jobs:
        check, started = backend_of(job.run).check, time.process_time()
        (results,) = check([job], Resources())
        seconds, functions = seconds + time.process_time() - started, functions + len(results)
        output = Module(job.output or "")
        for name, result in results.items():
            if result.status not in _CHECKED or name not in output.defined:
                continue
            text = output.function(name).text
            lines = [line for line in text.split("\n") if line.startswith("  ")]
            for kind, fault in FAULTS.items():
                random.shuffle(lines)
                # A flag that a front end adds is listed as an edit, and is no difference.
                if kind == "added flag" and result.reference is HeldTo.OLD_CODE:
                    continue
                if faulty := next(filter(None, (fault(text, each, random) for each in lines)), ""):
                    edited = output.text.replace(text, faulty)
                    mutant = replace(job, functions=(name,), output=edited)
                    found = check([mutant], Resources(effort=effort))[0][name]
                    if found.counterexample:  # against the old code, a difference
                        found = replace(found, status=Behaviour.WRONG)
                    tally.add(kind, found, _label(job, name, text, faulty))
    print(f"  {functions} sound functions: {1000 * seconds / (functions or 1):.1f} ms each")
    return tally


def _label(job: Job, name: str, text: str, faulty: str) -> str:
    old, new = text.split("\n"), faulty.split("\n")
    was = next(line for line, other in zip(old, new, strict=False) if line != other)
    now = next((line for line in new if line not in old), "")
    return shlex.join([Path(job.path).name, name, was.strip(), now.strip()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--tests", type=int, default=120)
    parser.add_argument("--effort", type=int, default=8, help="multiplies the inputs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--list", dest="listed", action="store_true", help="the missed faults")
    main(**vars(parser.parse_args()))
