"""Scripted histories: reports as lit writes them, recorded as `triage-bot record` does."""

import io
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape, quoteattr

from triage_bot.history.blame import blame
from triage_bot.history.nightly import summarize
from triage_bot.history.record import Collector, record_run
from triage_bot.parsers.inputs import read_stream
from triage_bot.pipeline import diagnose, resolve
from triage_bot.storage.records import Run, digest

START = datetime(2026, 3, 10, tzinfo=UTC)
SUITE = [f"CodeGen/NVPTX/t{index}.ll" for index in range(12)]
TEST = SUITE[0]
NAME = f"LLVM :: {TEST}"


def mismatch(test, expected="add.s32 %r1, %r2;", actual="sub.s32 %r1, %r2;", line=7, root="/w"):
    path = f"{root}/llvm-project/llvm/test/{test}"
    return f"""\
Exit Code: 1

Command Output (stderr):
--
{root}/build/bin/llc < {path} | {root}/build/bin/FileCheck {path} # RUN: at line 1
{path}:{line}:15: error: CHECK-NEXT: expected string not found in input
; CHECK-NEXT: {expected}
              ^
<stdin>:11:10: note: scanning from here
// %bb.0:
         ^
<stdin>:12:2: note: possible intended match here
 {actual}
 ^

--"""


def lit_log(failures, tests=SUITE, *, succinct=False, seconds=None):
    lines = [f"-- Testing: {len(tests)} tests, 2 workers --"]
    for index, test in enumerate(tests, 1):
        name, count = f"LLVM :: {test}", f"({index} of {len(tests)})"
        if test in failures:
            stars = "*" * 20
            lines += [f"FAIL: {name} {count}", f"{stars} TEST '{name}' FAILED {stars}"]
            lines += [failures[test], "", stars]
        elif not succinct:
            lines.append(f"PASS: {name} {count}")
    if seconds:
        lines += ["Slowest Tests:", "-" * 74]
        lines += [f"{taken:.2f}s: LLVM :: {test}" for test, taken in seconds.items()]
    if failures:
        lines += ["*" * 20, f"Failed Tests ({len(failures)}):"]
        lines += [f"  LLVM :: {test}" for test in failures]
    lines += ["", "Testing Time: 1.00s", "", f"Total Discovered Tests: {len(tests)}"]
    lines.append(f"  Passed: {len(tests) - len(failures)} (90.00%)")
    if failures:
        lines.append(f"  Failed: {len(failures)} (10.00%)")
    return "\n".join(lines) + "\n"


def succinct_log(failures, tests=SUITE):
    return lit_log(failures, tests, succinct=True)


def xunit(failures, tests=SUITE, *, seconds=None):
    cases = []
    for test in tests:
        folder, _, file = test.rpartition("/")
        body = f"<failure>{escape(failures[test])}</failure>" if test in failures else ""
        cases.append(
            f"<testcase classname={quoteattr('LLVM.' + folder.replace('.', '_'))}"
            f' name={quoteattr(file)} time="{(seconds or {}).get(test, 0.1):.2f}">{body}</testcase>'
        )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites time="1.00">\n'
        f'<testsuite name="LLVM" tests="{len(tests)}" failures="{len(failures)}" skipped="0">\n'
        + "\n".join(cases)
        + "\n</testsuite>\n</testsuites>\n"
    )


FAIL = {TEST: mismatch(TEST)}
PASS = {}


def read(report, file="report", observer=None):
    return read_stream(io.BytesIO(report.encode()), file, observer)


class History:
    """Times are hours after START."""

    def __init__(self, engine, write=xunit):
        self.engine, self.write = engine, write

    def add(self, hour, commit, result, *, pr=None, file="report", change=None, **where):
        """`result` is a report, or the failures to write one of. `change` edits the triage."""
        report = result if isinstance(result, str) else self.write(result)
        seen = Collector()
        reports = read(report, file, seen)
        triage = resolve(diagnose(reports))
        where.setdefault("branch", None if pr else "main")
        run = Run(digest(hour, commit, pr, file), commit, hours(hour), pr=pr, **where)
        record_run(self.engine, run, change(triage) if change else triage, seen, reports)

    def verdict(self, result=FAIL, *, file="report", **context):
        [test] = diagnose(read(self.write(result), file)).tests
        return blame(self.engine, [test], **context).get(test.name)

    def origin(self, result=FAIL, **context):
        verdict = self.verdict(result, **context)
        return verdict.origin if verdict else "unknown"

    def summary(self, day=0, checkout=None):
        return summarize(self.engine, START.date() + timedelta(day), checkout)

    def flaky(self, day=0):
        return [test.name for test in self.summary(day).flaky]

    def broken(self, day=0):
        return [(test.last_good, test.first_bad) for test in self.summary(day).broken_on_main]


def hours(hour):
    return START + timedelta(hours=hour)
