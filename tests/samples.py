"""Small reports of our own, in lit's and FileCheck's formats."""

import io
import json
from xml.sax.saxutils import quoteattr

from triage_bot.parsers.inputs import read_stream
from triage_bot.pipeline import diagnose, resolve

ROOT = "/ci/llvm-project"
NAME = "LLVM :: CodeGen/Toy/sum.ll"
PATH = "llvm/test/CodeGen/Toy/sum.ll"
STARS = "*" * 20
COMMAND = f"{ROOT}/build/bin/llc < {ROOT}/{PATH} | {ROOT}/build/bin/FileCheck {ROOT}/{PATH}"


def mismatch(
    expected=".reg .b16 %rs<5>;", actual=".reg .b16 %rs<7>;", label="CHECK-NEXT", path=PATH
):
    return f"""{ROOT}/{path}:7:15: error: {label}: expected string not found in input
; {label}: {expected}
              ^
<stdin>:3:2: note: scanning from here
{{
 ^
<stdin>:4:2: note: possible intended match here
 {actual}
 ^

Input file: <stdin>
Check file: {ROOT}/{path}

-dump-input=help explains the following input dump.

Input was:
<<<<<<
          2: .visible .func sum()
          3: {{
next:7'0      X error: no match found
          4:  {actual}
>>>>>>
"""


def external(stderr, command=COMMAND, code=1):
    return f"Exit Code: {code}\n\nCommand Output (stderr):\n--\n{command} # RUN: at line 2\n{stderr}\n--\n"


def internal(*commands, run_line=COMMAND):
    """Each command is (text, stderr, status)."""
    lines = [f"Exit Code: {commands[-1][2]}", "", "Command Output (stdout):", "--"]
    lines += ["# RUN: at line 2", run_line]
    for text, stderr, status in commands:
        lines.append(f"# executed command: {text}")
        if stderr:
            lines += [
                "# .---command stderr------------",
                *(f"# | {t}" for t in stderr.splitlines()),
            ]
            lines.append("# `-----------------------------")
        lines += [f"# error: command failed with exit status: {status}"] * bool(status)
    return "\n".join([*lines, "", "--", ""])


def log(failures, passed=3):
    total = len(failures) + passed
    lines = [f"-- Testing: {total} tests, 2 workers --"]
    lines += [f"PASS: LLVM :: ok{n}.ll ({n + 1} of {total})" for n in range(passed)]
    for number, (name, output) in enumerate(failures.items(), passed + 1):
        lines += [f"FAIL: {name} ({number} of {total})", f"{STARS} TEST '{name}' FAILED {STARS}"]
        lines += [output, STARS]
    if failures:
        lines += [STARS, f"Failed Tests ({len(failures)}):", *(f"  {name}" for name in failures)]
    lines += ["", "Testing Time: 0.50s", "", f"Total Discovered Tests: {total}"]
    return "\n".join(
        [*lines, f"  Passed: {passed} (1.00%)", f"  Failed: {len(failures)} (9.00%)", ""]
    )


def _dotted(name):
    suite, path = name.split(" :: ")
    folder, _, file = path.rpartition("/")
    return f"{suite}.{folder.replace('.', '_') or suite}", file


def xunit(failures, passed=3):
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<testsuites>"]
    lines.append(
        f'<testsuite name="LLVM" tests="{len(failures) + passed}" failures="{len(failures)}">'
    )
    lines += [
        f'<testcase classname="LLVM.LLVM" name="ok{n}.ll" time="0.25"/>' for n in range(passed)
    ]
    for name, output in failures.items():
        folder, file = map(quoteattr, _dotted(name))
        lines.append(f'<testcase classname={folder} name={file} time="1.50">')
        lines += [f"  <failure><![CDATA[{output}]]></failure>", "</testcase>"]
    return "\n".join([*lines, "</testsuite>", "</testsuites>", ""])


def lit_json(failures, passed=3):
    tests = [{"code": "PASS", "elapsed": 0.25, "name": f"LLVM :: ok{n}.ll"} for n in range(passed)]
    tests += [{"code": "FAIL", "elapsed": 1.5, "name": n, "output": o} for n, o in failures.items()]
    return json.dumps({"__version__": [21, 1, 8], "tests": tests}, indent=2) + "\n"


def comment(failures, passed=3, title=":penguin: Linux x64", mark=""):
    lines = [f"# {title} Test Results", "", f"* {passed} tests passed"]
    lines += [f"* {len(failures)} tests failed", "", "## Failed Tests", "", "### LLVM"]
    for name, output in failures.items():
        lines += ["<details>", f"<summary>{'/'.join(_dotted(name))}{mark}</summary>", ""]
        lines += ["```", output, "```", "</details>"]
    return "\n".join([*lines, ""])


FORMATS = (log, xunit, lit_json, comment)
TWO = {
    NAME: internal(("llc", "", 0), ("FileCheck", mismatch(), 1)),
    "LLVM :: CodeGen/Toy/bad.ll": external("llc: error: no such target", "llc < bad.ll", 1),
}


def reports(*texts, name="report", observer=None):
    streams = (io.BytesIO(text if isinstance(text, bytes) else text.encode()) for text in texts)
    return [report for stream in streams for report in read_stream(stream, name, observer)]


def triage(*texts):
    return resolve(diagnose(reports(*texts)))


def only_test(output, name=NAME):
    (test,) = triage(log({name: output})).tests
    return test
