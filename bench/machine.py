"""Assembly and PTX: false alarms, seeded faults and cost, on a sample of LLVM's own tests.

python -m bench.machine [TARGET...] [--functions N] [--each N] [--faulty N] [--seed N] [--list WHAT]
"""

import argparse
import re
import resource
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

from bench.assembly_faults import FAULTS, is_instruction
from bench.compiling import compiled_jobs
from bench.measure import llvm_trees
from bench.seeding import Tally
from triage_bot.filecheck.functions import split_output
from triage_bot.findings.machine import MachineCode
from triage_bot.records.execution import Executor
from triage_bot.records.triage import Behaviour
from triage_bot.render.sentences import sentences
from triage_bot.sandbox.runner import RunOptions, open_runner
from triage_bot.semantics.backends.table import backend_of
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.job import Job
from triage_bot.semantics.result import Result

_FOUND_WRONG = 0.85  # the least share of seeded faults, on each target


class Target(NamedTuple):
    folders: str  # of llvm/test/CodeGen
    architectures: str
    # LLVM has few tests for it, so this architecture's are compiled for it too.
    borrows: str = ""


TARGETS = {
    "x86_64": Target("X86", "x86_64"),
    "i686": Target("X86", "i[3-6]86"),
    "aarch64": Target("AArch64", "aarch64|arm64"),
    "aarch64_be": Target("AArch64", "aarch64_be", borrows="aarch64"),
    "arm": Target("ARM Thumb", r"arm(?!64).*|thumb.*"),
    "thumb2": Target("Thumb2", "thumb.*"),
    "riscv64": Target("RISCV", "riscv64"),
    "riscv32": Target("RISCV", "riscv32"),
    "loongarch64": Target("LoongArch", "loongarch64"),
    "ppc64le": Target("PowerPC", "(powerpc|ppc)64le"),
    "ppc64": Target("PowerPC", "(powerpc|ppc)64"),
    "s390x": Target("SystemZ", "s390x"),
    "mips": Target("Mips", "mips.*"),
    "nvptx": Target("NVPTX", "nvptx.*"),
}


def main(
    targets: Sequence[str] = (),
    functions: int = 60,
    each: int = 6,
    faulty: int = 30,
    seed: int = 0,
    listed: Sequence[str] = (),
) -> bool:
    """Each counterexample is printed, for a person to judge."""
    if not (trees := llvm_trees()):
        return False
    held = True
    # The CPU time of a sandbox's processes never reaches ours.
    with open_runner(*trees, RunOptions(sandboxed=False, jobs=1)) as runner:
        for name in targets or TARGETS:
            print(f"  {name}")
            tested, errors = _sweep(runner, _jobs(trees, name, functions, each, seed), listed)
            held &= not errors
            if faulty:
                tally = _seed(runner, _some(tested, faulty))
                tally.target = _FOUND_WRONG
                print(*tally.rows(), *(tally.missed if "missed" in listed else ()), sep="\n")
                held &= tally.share >= _FOUND_WRONG and not tally.errors
            sys.stdout.flush()
    return held


def _jobs(
    trees: tuple[Path, Path], name: str, functions: int, each: int, seed: int
) -> Iterator[Job]:
    """Tests with checks by hand are taken too, since some targets have few others."""
    target = TARGETS[name]
    borrowed = re.compile(
        rf'(?<=triple=|triple )\b{target.borrows}\b|(?<=triple = "){target.borrows}\b'
    )
    for job in compiled_jobs(
        *trees,
        [f"llvm/test/CodeGen/{folder}" for folder in target.folders.split()],
        each,
        seed,
        lambda test, run: (
            run.tool == "llc" and bool(re.fullmatch(target.architectures, run.architecture))
        ),
        lambda text: borrowed.sub(name, text) if target.borrows else text,
    ):
        yield job
        if (functions := functions - len(job.functions)) <= 0:
            return


def _sweep(runner: Executor, jobs: Iterator[Job], listed: Sequence[str]) -> tuple[list[Job], int]:
    """Gives the jobs with only their tested functions, and the number of errors of ours."""
    statuses, reasons, tested, errors, seconds = Counter[str](), Counter[str](), [], 0, 0.0
    for job in jobs:
        started, results = _cpu_seconds(), _check(runner, job)
        seconds += _cpu_seconds() - started
        for name, result in results.items():
            statuses[result.status] += 1
            errors += bool(result.traceback)
            place = f"{job.path}:{job.run.line} @{name}"
            if example := result.counterexample:
                said = f"{example.arguments}: {example.expected}, but {example.actual}"
                print(f"    wrong: {place} {said[:500]}")
            elif finding := result.finding:
                kind = finding.kind.name
                reasons[" ".join((kind, *finding.texts[: kind != "BLOCK_NEVER_RAN"]))] += 1
                if result.traceback or kind in listed:
                    print(f"    {kind}: {place}: {result.traceback or sentences([finding])[0]}")
        names = tuple(name for name in results if results[name].status is Behaviour.TESTED)
        tested.append(replace(job, functions=names))
    print(
        f"  {statuses.total()} unchanged functions of {len(tested)} tests:"
        f" {statuses[Behaviour.TESTED]} tested, {statuses[Behaviour.WRONG]} wrong,"
        f" {errors} errors of ours; {seconds / max(len(tested), 1):.2f} s of CPU a test"
    )
    print("  unchecked: " + ", ".join(f"{n} {why}" for why, n in reasons.most_common(30)))
    return tested, errors


def _some(jobs: Sequence[Job], functions: int) -> Iterator[Job]:
    """Up to three functions of each test, so that no test weighs much."""
    for job in jobs:
        if chosen := job.functions[: min(functions, 3)]:
            functions -= len(chosen)
            yield replace(job, functions=chosen)


def _seed(runner: Executor, jobs: Iterator[Job]) -> Tally:
    tally = Tally()
    for job in jobs:
        for kind in FAULTS:
            mutant, edits = _mutant(job, kind)
            for name, result in (_check(runner, mutant) if edits else {}).items():
                if not _is_no_instruction(result):
                    tally.add(kind, result, f"{job.path}:{job.run.line} @{name}: {edits[name]}")
    return tally


def _is_no_instruction(result: Result) -> bool:
    """The edit gave a line that the target does not have, and no compiler would print."""
    kinds = (MachineCode.NOT_BUILT, MachineCode.UNKNOWN_PTX)
    return result.finding is not None and result.finding.kind in kinds


def _mutant(job: Job, kind: str) -> tuple[Job, dict[str, str]]:
    """The job with one fault in each function that has a place for it, and those edits."""
    assert job.output
    lines, printed = job.output.split("\n"), split_output(job.output)
    edits = {}
    for name in job.functions:
        random = Random(f"{job.path} {name} {kind}")
        own = [line for line in printed.get(name, ()) if is_instruction(line.text)]
        places = [(line, FAULTS[kind](line.text, random)) for line in own]
        if places := [(line, new) for line, new in places if new is not None]:
            line, new = random.choice(places)
            lines[line.number - 1] = new
            edits[name] = " ".join(f"{line.text.split(' # ')[0]} => {new}".split())
    return replace(job, functions=tuple(edits), output="\n".join(lines)), edits


def _check(runner: Executor, job: Job) -> dict[str, Result]:
    return backend_of(job.run).check([job], Resources(runner))[0]


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    parser.add_argument("--functions", type=int, default=60, help="of each target")
    parser.add_argument("--each", type=int, default=6, help="functions of one test, at most")
    parser.add_argument("--faulty", type=int, default=30, help="functions that get seeded faults")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--list", dest="listed", action="append", default=[], help="a reason, or `missed`"
    )
    sys.exit(not main(**vars(parser.parse_intermixed_args())))
