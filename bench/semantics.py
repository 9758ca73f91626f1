"""The behaviour check on LLVM's IR tests: seeded faults, and alarms on their committed checks.

python -m bench.semantics faults [--every N] [--effort N] [--list]
python -m bench.semantics alarms [--every N] [--first N] [FOLDER...]
"""

import argparse
import shlex
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from bench.ir_faults import FAULTS
from bench.measure import llvm_trees
from bench.seeding import TARGET, Tally
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.change import Change
from triage_bot.records.triage import Behaviour
from triage_bot.render.sentences.semantics import listing
from triage_bot.semantics.changed import jobs_of
from triage_bot.semantics.job import Job
from triage_bot.semantics.opt import OptCheck
from triage_bot.semantics.result import Checked

FOLDERS = tuple(
    f"llvm/test/Transforms/{n}" for n in ("InstCombine", "InstSimplify", "SLPVectorizer")
)
_CHECKED = (Behaviour.PROVED, Behaviour.TESTED)
_FUNCTIONS_PER_TEST = 3  # for faults


def first_runs(checkout: Path, folders: Sequence[str], every: int) -> Iterator[Job]:
    """All functions of each generated test, under its first RUN line."""
    paths = sorted(path for folder in folders for path in (checkout / folder).rglob("*.ll"))
    for path in paths[::every]:
        test = TestFile(path.read_text(errors="replace"))
        if test.written_by("update_test_checks.py"):
            job = next(jobs_of(Change(str(path), test, test), everything=True), None)
            yield from [job] if job else []


def alarms(
    checkout: Path, folders: Sequence[str] = FOLDERS, every: int = 1, first: int = 8
) -> None:
    """Prints each counterexample, for a person to judge. No compiler runs."""
    statuses, started = Counter[str](), time.process_time()
    for number, job in enumerate(first_runs(checkout, folders, every), 1):
        if not number % 200:
            print(f"  {number} tests so far: {_counts(statuses)}", flush=True)
        check = OptCheck(job, {})
        for name in job.functions[:first]:
            result = check.result(name)
            statuses[result.status] += 1
            if result.status is Behaviour.WRONG:
                (line,) = listing([Checked(name, job.run.line, None, result)])
                print(f"  {Path(job.path).relative_to(checkout)} {line}", flush=True)
    print(f"  {_counts(statuses)}; {time.process_time() - started:.0f} s of CPU")


def _counts(statuses: Counter[str]) -> str:
    each = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    return f"{statuses.total()} functions, {each}"


def faults(checkout: Path, build: Path, every: int = 12, effort: int = 8) -> Tally:
    """An `effort` of 8 is what a run with a few changed functions has, and 1 a large run's."""
    tally, random = Tally(), Random(0)
    for job in first_runs(checkout, FOLDERS, every):
        output = _output_of(job, build)
        check = OptCheck(replace(job, output=output), {})
        for name in random.sample(job.functions, min(len(job.functions), _FUNCTIONS_PER_TEST)):
            if check.result(name).status not in _CHECKED or not check.output:
                continue
            text = check.output.function(name).text
            lines = [line for line in text.split("\n") if line.startswith("  ")]
            for kind, fault in FAULTS.items():
                random.shuffle(lines)
                faulty = next(filter(None, (fault(text, line, random) for line in lines)), None)
                if faulty:
                    # With no old code, nothing excuses the fault.
                    seeded = replace(
                        job, before=TestFile(""), output=check.output.text.replace(text, faulty)
                    )
                    tally.add(
                        kind,
                        OptCheck(seeded, {}, effort).result(name),
                        _label(job, name, text, faulty),
                    )
    return tally


def _output_of(job: Job, build: Path) -> str:
    assert job.run.compiler
    argv = [word for word in job.run.compiler.argv[1:] if word != "%s"]
    command = [build / "bin/opt", *argv, "-o", "-"]
    return subprocess.run(command, input=job.after.text, capture_output=True, text=True).stdout


def _label(job: Job, name: str, text: str, faulty: str) -> str:
    old, new = text.split("\n"), faulty.split("\n")
    was = next(line for line, other in zip(old, new, strict=False) if line != other)
    now = next((line for line in new if line not in old), "")
    return shlex.join([Path(job.path).name, name, was.strip(), now.strip()])


def main() -> bool:
    if not (trees := llvm_trees()):
        return False
    tally = faults(*trees)
    print("\n".join(tally.rows()))
    alarms(trees[0], every=12)
    return tally.share >= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=("faults", "alarms"))
    parser.add_argument("folders", nargs="*", default=FOLDERS, help="from LLVM_PROJECT_DIR")
    parser.add_argument("--every", type=int, default=12, help="take every Nth test")
    parser.add_argument("--first", type=int, default=8, help="functions of each test")
    parser.add_argument("--effort", type=int, default=8, help="multiplies the inputs")
    parser.add_argument("--list", action="store_true", help="print the faults that were missed")
    arguments = parser.parse_intermixed_args()
    if found := llvm_trees():
        if arguments.part == "alarms":
            alarms(found[0], arguments.folders, arguments.every, arguments.first)
        else:
            result = faults(*found, arguments.every, arguments.effort)
            print("\n".join(result.missed * arguments.list + result.rows()))
