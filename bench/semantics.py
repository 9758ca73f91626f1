"""Faults seeded into the IR that opt prints for LLVM's tests.

python -m bench.semantics [--tests N] [--effort N] [--seed N] [--list]
"""

import argparse
import shlex
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

from bench.compiling import compiled_jobs
from bench.ir_faults import FAULTS
from bench.measure import llvm_trees
from bench.seeding import TARGET, Tally
from triage_bot.records.triage import Behaviour
from triage_bot.semantics.backends.ir import check_ir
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
    tally, random, seconds, functions = Tally(), Random(seed), 0.0, 0
    for job in islice(compiled_jobs(*trees, FOLDERS, _FUNCTIONS_PER_TEST, seed), tests):
        started, output = time.process_time(), Module(job.output or "")
        (results,) = check_ir([job], Resources())
        seconds, functions = seconds + time.process_time() - started, functions + len(results)
        for name in (name for name, result in results.items() if result.status in _CHECKED):
            text = output.function(name).text
            lines = [line for line in text.split("\n") if line.startswith("  ")]
            for kind, fault in FAULTS.items():
                random.shuffle(lines)
                if faulty := next(filter(None, (fault(text, each, random) for each in lines)), ""):
                    seeded = replace(
                        job, functions=(name,), output=output.text.replace(text, faulty)
                    )
                    (found,) = check_ir([seeded], Resources(effort=effort))
                    tally.add(kind, found[name], _label(job, name, text, faulty))
    print(*tally.missed * listed, *tally.rows(), sep="\n")
    print(f"  without a fault: {1000 * seconds / (functions or 1):.1f} ms of CPU a function")
    return tally.share >= TARGET and not tally.errors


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
