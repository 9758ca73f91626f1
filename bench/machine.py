"""Assembly and PTX: false alarms, seeded faults and cost, on a sample of LLVM's own tests.

`python -m bench.machine TESTS FUNCTIONS` takes another size of sample, and lists what was missed.
"""

import resource
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

from bench.assembly_faults import FAULTS, is_instruction
from bench.measure import llvm_trees
from bench.seeding import TARGET, Tally
from triage_bot.filecheck.functions import split_output
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.machine import MachineCode
from triage_bot.records.triage import Behaviour
from triage_bot.sandbox.runner import RunOptions, open_runner
from triage_bot.semantics.backends.table import backend_of
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.job import Job
from triage_bot.semantics.result import Result

_FOLDERS = {
    "X86": ("x86_64",),
    "AArch64": ("aarch64", "arm64"),
    "RISCV": ("riscv64",),
    "LoongArch": ("loongarch64",),
    "NVPTX": ("nvptx", "nvptx64"),
}
_MAX_TEST_SIZE = 120_000  # bytes; llc takes seconds for a larger one


def main(tests: int = 40, functions: int = 3, verbose: bool = False) -> bool:
    if not (trees := llvm_trees()):
        return False
    total = Tally()
    for folder in _FOLDERS:
        started = _cpu_seconds()
        jobs = list(islice(_jobs(*trees, folder, functions), tests))
        compiled = _cpu_seconds()
        results = _check(trees, jobs)
        checking = _cpu_seconds() - compiled
        statuses = Counter(result.status for found in results for result in found.values())
        print(
            f"  {folder}: {statuses.total()} unchanged functions of {len(jobs)} tests:"
            f" {statuses[Behaviour.TESTED]} tested, {statuses[Behaviour.WRONG]} wrong."
            f" {checking / max(len(jobs), 1):.2f} s of CPU a test;"
            f" llc took {(compiled - started) / max(len(jobs), 1):.2f} s"
        )
        tested = []
        for job, found in zip(jobs, results, strict=True):
            for name, result in found.items():
                if result.status is Behaviour.WRONG:
                    print(f"    wrong: {job.path} @{name}: {result.counterexample}")
            names = tuple(name for name in found if found[name].status is Behaviour.TESTED)
            tested.append(replace(job, functions=names))
        tally = _seed(trees, tested)
        print(*tally.rows(), *(tally.missed if verbose else ()), sep="\n", flush=True)
        total.counts += tally.counts
    print("  All five:", *total.rows(), sep="\n")
    return total.share >= TARGET


def _seed(trees: tuple[Path, Path], jobs: list[Job]) -> Tally:
    mutants = [(kind, *_mutant(job, kind)) for job in jobs for kind in FAULTS]
    mutants = [mutant for mutant in mutants if mutant[1].functions]
    tally = Tally()
    results = _check(trees, [job for _, job, _ in mutants])
    for (kind, job, edits), found in zip(mutants, results, strict=True):
        for name, result in found.items():
            if not _is_no_instruction(result):
                tally.add(kind, result, f"{job.path} @{name}: {edits[name]}")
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


def _jobs(checkout: Path, build: Path, folder: str, functions: int) -> Iterator[Job]:
    """One RUN line of each test that a script generates, in a seeded order."""
    paths = sorted((checkout / "llvm/test/CodeGen" / folder).rglob("*.ll"))
    Random(0).shuffle(paths)
    for file in paths:
        test, path = TestFile(file.read_text(errors="replace")), str(file.relative_to(checkout))
        runs = [
            run
            for run in test.runs
            if run.tool == "llc" and len(run.commands) == 2 and run.architecture in _FOLDERS[folder]
        ]
        names = [name for name in test.functions if name]
        if not (runs and names and test.complete) or len(test.text) > _MAX_TEST_SIZE:
            continue
        random = Random(path)
        run = random.choice(runs)
        assert run.compiler
        argv = [build / "bin/llc", *(word for word in run.compiler.argv[1:] if word != "%s")]
        done = subprocess.run(argv, input=test.text, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            chosen = tuple(random.sample(names, min(functions, len(names))))
            yield Job(path, run, TestFile(""), test, chosen, done.stdout)


def _check(trees: tuple[Path, Path], jobs: list[Job]) -> list[dict[str, Result]]:
    # The CPU time of a sandbox's processes never reaches ours.
    with open_runner(*trees, RunOptions(sandboxed=False)) as runner:
        return [backend_of(job.run).check([job], Resources(runner))[0] for job in jobs]


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:]), verbose=True))
