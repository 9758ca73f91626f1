"""Runs the update scripts that a test needs, one after another."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from triage_bot.diagnosis.authoring import Script
from triage_bot.filecheck.guard import names_a_binary
from triage_bot.filecheck.testfile import HEADER_NOTE, TestFile
from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.execution import Cap, LitRun
from triage_bot.repair.script_log import failure_in, warnings_in
from triage_bot.sandbox.runner import Runner

_VERSION = regex.compile(r"--version[= ]\d++")  # in a header's UTC_ARGS
# Lines that name the input file: `; ModuleID = '/a.ll'`, `source_filename = "/a.ll"`
_FILE_NAME_LINE = regex.compile(r"^\s*+(?:; ModuleID|source_filename|\.file)\s.*+", regex.M)
# The scripts stop at a byte that is not UTF-8, so they get a private-use character in its place.
_STAND_INS = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_BYTES = {stand_in: byte for byte, stand_in in _STAND_INS.items()}


@dataclass(frozen=True)
class Regenerated:
    test: TestFile | None
    findings: tuple[Finding, ...] = ()  # why there is no test, or else the scripts' warnings
    stopped: Cap | None = None


def obstacle(test: TestFile, scripts: Sequence[Script], runner: Runner) -> Finding | None:
    """Why these scripts must not or cannot run on this test."""
    if not scripts and not test.scripts:
        return Finding(Repair.NO_SCRIPT_SERVES)
    if not scripts:
        return Finding(Repair.UNKNOWN_SCRIPT, (test.scripts[0][:80],))
    if names_a_binary(test):
        return Finding(Repair.NAMES_A_BINARY)
    for script in scripts:
        if not (runner.checkout / script.path).is_file():
            return Finding(Repair.NO_SCRIPT, (script.path,))
        # Otherwise any such tool on the system would run, silently.
        if not runner.has_tool(script.tool):
            return Finding(Repair.NO_TOOL, (script.tool,))
    return None


def scripts_can_read(test: TestFile) -> bool:
    """Whether they can when a person runs them."""
    return test.text.translate(_STAND_INS) == test.text


def run_scripts(
    test: TestFile, path: str, scripts: Sequence[Script], runner: Runner, recorded: LitRun
) -> Regenerated:
    """`recorded` is a run of the same RUN lines, whose outputs spare the scripts compiling."""
    text, outputs = test.text.translate(_STAND_INS), _by_command(test, path, recorded)
    failing = {output.run_line for output in recorded.outputs if not output.passed}
    warnings: list[Finding] = []
    given = test.runs
    for script in scripts:
        done = runner.update(script.path, path, _under_own_header(text, test, script), outputs)
        if done.stopped is Cap.TIME:
            seconds = (int(runner.options.test_seconds),)
            return Regenerated(None, (Finding(Repair.SCRIPT_TIMED_OUT, (script.name,), seconds),))
        if done.stopped:
            return Regenerated(None, stopped=done.stopped)
        if done.text is None:
            return Regenerated(None, (failure_in(done.log, script),))
        text = done.text
        if not test.scripts:  # the header that the first script has written is kept
            ending = "\r\n" if test.lines[0].endswith("\r") else "\n"
            test = TestFile("".join(f"{header}{ending}" for header in _split(text)[0]) + test.text)
        # A RUN line that one script skips may be another's.
        others = [other for other in scripts if other is not script]
        runs = [r for r in given if r.line in failing and not any(o.serves(r) for o in others)]
        warnings += warnings_in(done.log, script, runs)
    text = _like(test, text.translate(_BYTES))
    return Regenerated(TestFile(text), tuple(dict.fromkeys(warnings)))


def _by_command(test: TestFile, path: str, recorded: LitRun) -> dict[str, str]:
    """The outputs of RUN lines of the form `tool ... | FileCheck`, by the command that a script
    makes of each: it drops `%s`, and gives the test on standard input."""
    texts = {output.run_line: output.text for output in recorded.outputs}
    known = {}
    for run in test.runs:
        command, text = run.text.partition("|")[0], texts.get(run.line)
        plain = len(run.commands) == 2 and run.piped and run.calls[0].invocation.piped
        if not plain or not text or run.calls[0].invocation.has("input-file"):
            continue
        # Given the file by name, a tool says that name where the script's run says `<stdin>`.
        if path in text and path in _FILE_NAME_LINE.sub("", text):
            continue
        words = command.replace("< %s", "").replace("%s", "").split(" ")
        known[" ".join(filter(None, words))] = text.translate(_STAND_INS)
    return known


def _split(text: str) -> tuple[list[str], str]:
    """The header lines, and the rest."""
    *top, rest = text.split("\n", 10)
    headers = [line for line in top if HEADER_NOTE in line]
    return headers, "\n".join([*(line for line in top if HEADER_NOTE not in line), rest])


def _under_own_header(text: str, original: TestFile, script: Script) -> str:
    """A script reads its options from the first line, and skips a test that names another."""
    headers, _ = _split(original.text)
    if not headers:
        return text
    own = next((line for line in headers if f"/{script.name}" in line), None)
    if not own:
        version = _VERSION.search(headers[0])
        own = f"{headers[0].partition(HEADER_NOTE)[0]}{HEADER_NOTE}utils/{script.name}"
        own += f" UTC_ARGS: {version[0]}" if version else ""
    return f"{own}\n{_split(text)[1]}"


def _like(original: TestFile, text: str) -> str:
    """With the original's headers and line ends: scripts keep one header, and write LF."""
    if original.lines[0].endswith("\r"):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    lines = _split(text)[1].split("\n", 10)
    for index, line in enumerate(original.lines[:10]):
        if HEADER_NOTE in line:
            lines.insert(index, line)
    return "\n".join(lines)
