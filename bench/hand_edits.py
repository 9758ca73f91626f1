"""Faults that repaired hand-written checks catch, beside those that the old checks caught.

Each line of output that an edited function's checks cover is broken in a few ways, and the real
FileCheck is run on each broken output. `python -m bench.hand_edits PATH...` picks the tests.
The old output needs LLVM_BASE_BUILD_DIR. Without one, the author's untouched checks stand in.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

from bench.measure import llvm_trees
from triage_bot.filecheck.matching import Input, run_blocks
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.execution import Output
from triage_bot.repair.handwritten.edit import edit_checks
from triage_bot.repair.outputs import outputs_of
from triage_bot.sandbox.runner import RunOptions, open_runner

SUITES = ("llvm/test/CodeGen/NVPTX", "llvm/test/CodeGen/WebAssembly", "mlir/test/Conversion")
FAULTS_PER_TEST = 400  # on each side; a seeded sample where there are more


def faults(line: str) -> Iterator[str | None]:
    """The line deleted, with another opcode, another number, and another last operand."""
    yield None
    opcode = re.search(r"(?:.*? = )?\W*+([A-Za-z][\w.]*+)", line)
    numbers = list(re.finditer(r"(?<![\w%$.])\d++(?![\w.])", line))
    names = list(re.finditer(r"[%$][\w.]++", line))
    if opcode:
        yield f"{line[: opcode.start(1)]}other{line[opcode.end(1) :]}"
    for match in numbers[-1:]:
        yield f"{line[: match.start()]}{int(match[0]) + 1}{line[match.end() :]}"
    for match in names[-1:]:
        yield f"{line[: match.start()]}{match[0].rstrip('0123456789')}987{line[match.end() :]}"


def covered(test: TestFile, output: Output, functions: Container[str]) -> list[int]:
    """The lines of output that the checks of these functions match."""
    given = Input.of(output)
    view = test.view(given.options.prefixes)
    wanted = {d.line for name, directives in view.items() if name in functions for d in directives}
    directives = sorted(d for directives in view.values() for d in directives)
    matches = (match for _, outcome in run_blocks(directives, given) for match in outcome.matches)
    return sorted({match.first for match in matches if match.directive.line in wanted})


def caught(
    filecheck: Path, test: TestFile, outputs: list[Output], functions: Container[str]
) -> Counter[str]:
    broken = [
        (output, line, fault)
        for output in outputs
        for lines in [output.text.split("\n")]
        for line in covered(test, output, functions)
        for fault in faults(lines[line])
        if lines[line].strip()
    ]
    count = Counter[str]()
    with tempfile.NamedTemporaryFile("w", newline="") as checks:
        checks.write(test.text)
        checks.flush()

        def passes(output: Output, text: str) -> bool:
            options = Input.of(output).options
            arguments = [a for a in output.arguments if a != options.check_file]
            if any("input-file" in argument for argument in arguments):
                arguments = [f"--check-prefixes={','.join(options.prefixes)}"]
            command = [filecheck, checks.name, *arguments, "--dump-input=never"]
            return not subprocess.run(command, input=text.encode(), capture_output=True).returncode

        sound = {output for output in outputs if passes(output, output.text)}
        broken = [each for each in broken if each[0] in sound]
        for output, line, fault in random.Random(0).sample(
            broken, min(len(broken), FAULTS_PER_TEST)
        ):
            lines = output.text.split("\n")
            lines[line : line + 1] = [] if fault is None else [fault]
            count["made"] += 1
            count["caught"] += not passes(output, "\n".join(lines))
    return count


def edited_functions(before: TestFile, after: TestFile, outputs: list[Output]) -> set[str]:
    prefixes = {Input.of(output).options.prefixes for output in outputs}
    return {
        name
        for each in prefixes
        for old, new in [(before.view(each), after.view(each))]
        for name in old.keys() | new.keys()
        if [*map(str, old.get(name, ()))] != [*map(str, new.get(name, ()))]
    }


def hand_written(checkout: Path, paths: list[str]) -> dict[str, TestFile]:
    files = (file for path in paths for file in (checkout / path, *(checkout / path).rglob("*")))
    tests = {
        str(file.relative_to(checkout)): TestFile(file.read_bytes().decode(errors="replace"))
        for file in sorted(files)
        if file.is_file()
    }
    return {path: test for path, test in tests.items() if test.directives and not test.scripts}


def share(count: Counter[str]) -> float:
    return count["caught"] / (count["made"] or 1)


def main() -> bool:
    if not (trees := llvm_trees()):
        return False
    checkout, build = trees
    tests = hand_written(checkout, sys.argv[1:] or list(SUITES))
    with open_runner(checkout, build, RunOptions()) as runner:
        new = {p: o for p, o in outputs_of(runner, tests).items() if not all(x.passed for x in o)}
        edits = {path: edit_checks(tests[path], path, new[path]) for path in new}
        repaired = {path: edit.test for path, edit in edits.items() if edit.test}
        base = os.environ.get("LLVM_BASE_BUILD_DIR")
        at_base = {path: tests[path] for path in repaired if path.startswith("llvm/")}
        old = outputs_of(runner.with_build(Path(base).resolve()), at_base) if base else {}
    totals: dict[str, tuple[Counter[str], Counter[str]]] = {}
    for path, after in repaired.items():
        failing = [output for output in new[path] if not output.passed]
        functions = edited_functions(tests[path], after, failing)
        runs = {output.run_line for output in failing}
        if old.get(path) and all(output.passed for output in old[path]):
            baseline = "old checks on the old output"
            before = (tests[path], [o for o in old[path] if o.run_line in runs], functions)
        else:
            baseline = "untouched checks of the same tests"
            others = {name for run in after.runs for name in after.view(run.prefixes)} - functions
            before = (after, failing, others)
        filecheck = build / "bin/FileCheck"
        ours, theirs = caught(filecheck, after, failing, functions), caught(filecheck, *before)
        if ours and theirs:
            tier = f"{'second' if edits[path].rewritten else 'first'} tier against {baseline}"
            total = totals.setdefault(tier, (Counter(), Counter()))
            total[0].update(ours, tests=1)
            total[1].update(theirs)
            if share(ours) < share(theirs) - 0.15:
                print(f"  {path}: {share(ours):.0%} against {share(theirs):.0%}")
    for tier, (ours, theirs) in sorted(totals.items()):
        counts = (f"{c['caught']} of {c['made']} ({share(c):.1%})" for c in (ours, theirs))
        print(f"  {ours['tests']} tests, {tier}: {' against '.join(counts)}")
    judged = [total for tier, total in totals.items() if "old output" in tier]
    return bool(judged) and all(share(ours) >= share(theirs) for ours, theirs in judged)


if __name__ == "__main__":
    raise SystemExit(not main())
