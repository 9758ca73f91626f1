"""False alarms and errors of ours, on what a build prints for LLVM's tests as they are.

python -m bench.sweep [--tests N] [--functions N] [--seed N] [--jobs N] [--list REASON] [FOLDER...]
"""

import argparse
import resource
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from bench.compiling import compiled_jobs
from bench.measure import llvm_trees
from triage_bot.records.triage import Behaviour
from triage_bot.render.sentences import sentences
from triage_bot.sandbox.runner import RunOptions, open_runner
from triage_bot.semantics.check import Options, check_jobs
from triage_bot.semantics.result import wrong_findings

FOLDERS = (
    "llvm/test/Transforms",
    *(f"llvm/test/CodeGen/{n}" for n in ("X86", "AArch64", "RISCV", "LoongArch", "NVPTX")),
)
_CHUNK = 200  # tests whose output is held at one time


def main(
    folders: Sequence[str] = FOLDERS,
    tests: int = 300,
    functions: int = 4,
    seed: int = 0,
    jobs: int = 1,
    listed: Sequence[str] = (),
) -> bool:
    """Each counterexample is printed, for a person to judge. Only an error of ours fails."""
    if not (trees := llvm_trees()):
        return False
    statuses, reasons, errors = Counter[str](), Counter[str](), 0
    coming = islice(compiled_jobs(*trees, folders, functions, seed), tests)
    # The CPU time of a sandbox's processes never reaches ours.
    with open_runner(*trees, RunOptions(sandboxed=False, jobs=jobs)) as runner:
        while chunk := list(islice(coming, _CHUNK)):
            for path, found in check_jobs(chunk, runner, Options(jobs)).items():
                for each in found:
                    result, place = each.result, f"{path} (RUN at line {each.run_line})"
                    statuses[f"{result.status} ({result.by})".removesuffix(" (None)")] += 1
                    errors += bool(result.traceback)
                    if result.status is Behaviour.WRONG:
                        print(f"  wrong: {place} {sentences(wrong_findings([each]))[0][:400]}")
                    elif finding := result.finding:
                        name = finding.kind.name
                        named = finding.texts[:1] if name != "BLOCK_NEVER_RAN" else ()
                        reasons[" ".join((name, *named))] += 1
                        if result.traceback or name in listed:
                            why = result.traceback or sentences([finding])[0]
                            print(f"  {name}: {place} @{each.name}: {why}")
            sys.stdout.flush()
    checked = sum(n for status, n in statuses.items() if status.startswith(("proved", "tested")))
    print(f"  {statuses.total()} functions, {checked / (statuses.total() or 1):.1%} checked")
    print("  " + ", ".join(f"{n} {status}" for status, n in statuses.most_common()))
    print("  unchecked: " + ", ".join(f"{n} {why}" for why, n in reasons.most_common(60)))
    own, tools = (resource.getrusage(w) for w in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(
        f"  {errors} errors of ours; CPU {own.ru_utime:.0f} s, and {tools.ru_utime:.0f} s in tools"
    )
    return not errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folders", nargs="*", default=FOLDERS, help="from LLVM_PROJECT_DIR")
    parser.add_argument("--tests", type=int, default=300)
    parser.add_argument("--functions", type=int, default=4, help="of each test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--list", dest="listed", action="append", default=[], metavar="REASON")
    sys.exit(not main(**vars(parser.parse_intermixed_args())))
