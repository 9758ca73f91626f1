"""From a premerge-sized report to a comment, beside LLVM's own report generator."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.measure import REPLAY, Cost, compare, llvm_trees, medians, run

TESTS = 171_000


def padded_xunit(real: str, passing: int) -> str:
    cases = "".join(
        f'<testcase classname="Pad.CodeGen/Folder{n // 300}" name="some-test-{n}.ll"'
        f' time="0.{n % 97:02}"/>\n'
        for n in range(passing)
    )
    suite = f'<testsuite name="Pad" tests="{passing}" failures="0" skipped="0" time="1.00">\n'
    return real.replace("</testsuites>", f"{suite}{cases}</testsuite>\n</testsuites>")


def padded_log(real: str, passing: int) -> str:
    lines = (
        f"PASS: Pad :: CodeGen/Folder{n // 300}/some-test-{n}.ll ({n + 1} of {passing})\n"
        for n in range(passing)
    )
    counts = f"Total Discovered Tests: {passing}\n  Passed: {passing} (100.00%)\n"
    return f"-- Testing: {passing} tests, 2 workers --\n{''.join(lines)}{counts}{real}"


def main() -> bool:
    if not (trees := llvm_trees()):
        return False
    checkout, build = trees
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        suite = checkout / "llvm/test/CodeGen/NVPTX"
        lit = [build / "bin/llvm-lit", "-v", f"--xunit-xml-output={folder}/real.xml", suite]
        log = subprocess.run(lit, capture_output=True, text=True).stdout
        xunit = (folder / "real.xml").read_text()
        print(f"  {TESTS:,} passing tests, and NVPTX's {xunit.count('<failure>')} failures")
        for scale in (1, 10):
            (folder / f"{scale}.xml").write_text(padded_xunit(xunit, TESTS * scale))
            (folder / f"{scale}.log").write_text(padded_log(log, TESTS * scale))

        def replay(name: str) -> Callable[[], Cost]:
            argv = [*REPLAY, name, "--format=markdown"]
            return partial(run, argv, folder / "comment.md", cwd=folder, check=True)

        script = [sys.executable, checkout / ".ci/generate_test_report_github.py"]
        theirs = partial(
            run, [*script, "Linux", "1", "1.xml"], folder / "out.md", cwd=folder, check=True
        )
        ours, baseline = medians(replay("1.xml"), theirs, rounds=9)
        held = [
            compare("xunit to comment, time", ours.seconds, baseline.seconds, "s", 0.5),
            compare("xunit to comment, memory", ours.megabytes, baseline.megabytes, "MB", 0.5),
        ]
        for suffix in ("xml", "log"):
            small, large = medians(replay(f"1.{suffix}"), replay(f"10.{suffix}"), rounds=3)
            what = f"10 times the passes in .{suffix}"
            held.append(compare(f"{what}, time", large.seconds, small.seconds, "s", 11))
            held.append(compare(f"{what}, memory", large.megabytes, small.megabytes, "MB", 1.5))
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
