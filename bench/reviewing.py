"""`review` on a diff of 50,000 check lines, and on ten times that, without the behaviour check."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.measure import REPLAY, Cost, compare, medians, run
from triage_bot.filecheck.testfile import HEADER_NOTE
from triage_bot.git.command import git

CHANGED_LINES = 50_000
SECONDS = 10
FUNCTIONS = 40  # in each test
OPCODES = ("add", "sub", "and", "orr", "eor", "mul", "lsl", "udiv")


def function(name: str, seed: str, regenerated: bool) -> Iterator[str]:
    """AArch64 code that regenerating renames, reorders, recomments, and changes here and there."""
    code, drift = random.Random(seed), random.Random(f"{seed} drift")
    registers = list(range(8, 16))
    if regenerated:
        drift.shuffle(registers)
    lines = [f"ldr x{registers[n]}, [x0, #{8 * code.randrange(512)}]" for n in range(8)]
    if regenerated and drift.random() < 0.3:
        lines[:2] = lines[1::-1]
    for _ in range(code.randrange(4, 40)):
        opcode, (result, left, right) = code.choice(OPCODES), code.choices(registers, k=3)
        operand = f"#{code.randrange(4096)}" if opcode in ("add", "sub") else f"x{right}"
        if regenerated and drift.random() < 0.05:
            opcode = drift.choice(OPCODES[2:]) if operand[0] == "x" else "adds"
        lines.append(f"{opcode} x{result}, x{left}, {operand}")
    spill = "Spill" if regenerated else "Folded Spill"
    lines += [f"str x{n}, [sp, #{8 * code.randrange(64)}] // 8-byte {spill}" for n in registers]
    yield from (f"define void @{name}(ptr %p) {{", f"; CHECK-LABEL: {name}:", "; CHECK: // %bb.0:")
    yield from (f"; CHECK-NEXT:    {line}" for line in (*lines, "ret"))
    yield from ("  ret void", "}", "")


def write_test(file: Path, regenerated: bool) -> None:
    lines = [
        f"; {HEADER_NOTE}utils/update_llc_test_checks.py",
        "; RUN: llc -mtriple=aarch64 < %s | FileCheck %s",
    ]
    for number in range(FUNCTIONS):
        lines += function(f"f{number}", f"{file.name} {number}", regenerated)
    file.write_text("\n".join(lines))


def repository(root: Path, changed_lines: int) -> int:
    """A commit, and a work tree that differs by about this many lines. Gives the exact number."""
    folder = root / "llvm/test/CodeGen/AArch64"
    folder.mkdir(parents=True)
    files = [folder / f"t{n}.ll" for n in range(round(changed_lines / FUNCTIONS / 72))]
    git("init", "-q", cwd=root)
    for file in files:
        write_test(file, regenerated=False)
    git("add", ".", cwd=root)
    git("-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "-qmbase", cwd=root)
    for file in files:
        write_test(file, regenerated=True)
    counts = (line.split()[:2] for line in git("diff", "--numstat", cwd=root).splitlines())
    return sum(int(added) + int(removed) for added, removed in counts)


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        sizes = repository(small, CHANGED_LINES), repository(large, 10 * CHANGED_LINES)
        report = Path(scratch, "report")

        def review(root: Path) -> Cost:
            cost = run([REPLAY[0], "review", "HEAD", "--no-semantics"], report, cwd=root)
            assert "changed lines" in report.read_text(), "the review did not finish"
            return cost

        once, tenfold = medians(lambda: review(small), lambda: review(large), rounds=3)
    print(f"  {sizes[0]:,} and {sizes[1]:,} changed lines: ", end="")
    print(f"{once.megabytes:.0f} and {tenfold.megabytes:.0f} MB")
    per_line = once.seconds / sizes[0]
    quick = compare("50,000 lines", per_line * CHANGED_LINES, SECONDS, "s", 1)
    return (
        compare("ten times the lines", tenfold.seconds, per_line * sizes[1] / 10, "s", 11) and quick
    )
