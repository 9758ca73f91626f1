"""Runs the update scripts that tests need, one after another where a test needs several."""

from collections.abc import Mapping, Sequence

import regex

from triage_bot.diagnosis.authoring import Script
from triage_bot.filecheck.testfile import HEADER_NOTE, TestFile
from triage_bot.repair.guard import names_a_binary
from triage_bot.sandbox.workbench import OUT_OF_TIME, Answer, Workbench

_VERSION = regex.compile(r"--version[= ]\d++")
_COMPLAINT = regex.compile(r"LLVM ERROR|\berror: |^[\w.]+(?:Error|Exception)\b|Assertion ")


def obstacle(test: TestFile, scripts: Sequence[Script], bench: Workbench) -> str | None:
    """Why these scripts must not or cannot run on this test."""
    if not scripts:
        return f"its header names {test.scripts[0][:80]}, which is not one of LLVM's update scripts"
    if names_a_binary(test):
        return "its UTC_ARGS name a binary of their own"
    for script in scripts:
        if not (bench.checkout / script.path).is_file():
            return f"the checkout has no {script.path}"
        # Otherwise any such tool on the system would run, silently.
        if not bench.has_tool(script.tool):
            return f"the build has no bin/{script.tool}"
    return None


def regenerate(
    jobs: Mapping[str, tuple[TestFile, Sequence[Script]]], bench: Workbench
) -> dict[str, Answer]:
    """Each test's new text, or why there is none."""
    texts = {path: test.text for path, (test, _) in jobs.items()}
    failed = {}
    for step in range(max((len(scripts) for _, scripts in jobs.values()), default=0)):
        due = {path: jobs[path][1][step] for path in texts if step < len(jobs[path][1])}
        files = {
            path: _under_own_header(texts[path], jobs[path][0], script)
            for path, script in due.items()
        }
        scripts = {path: script.path for path, script in due.items()}
        for path, answer in bench.update(files, scripts).items():
            if answer.error:
                del texts[path]
                failed[path] = _failure(due[path], answer)
            else:
                texts[path] = answer.text
    return failed | {path: Answer(text=_like(jobs[path][0], text)) for path, text in texts.items()}


def _failure(script: Script, answer: Answer) -> Answer:
    if answer.error == OUT_OF_TIME:
        return answer
    said = next((line for line in answer.output.split("\n") if _COMPLAINT.search(line[:500])), None)
    return Answer(f"{script.name} failed: {said[:300] if said else answer.error}")


def _split(text: str) -> tuple[list[str], str]:
    """The header lines, and the rest."""
    *top, rest = text.split("\n", 10)
    headers = [line for line in top if HEADER_NOTE in line]
    return headers, "\n".join([*(line for line in top if HEADER_NOTE not in line), rest])


def _under_own_header(text: str, original: TestFile, script: Script) -> str:
    """A script reads its options from the first line, and skips a test that names another."""
    headers, _ = _split(original.text)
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
