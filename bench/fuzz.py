"""`make fuzz`: atheris on the readers, the diagnosis and the test-file parser."""

import io
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["triage_bot"]):
    from tests import samples
    from triage_bot.filecheck.testfile import TestFile
    from triage_bot.json_report import to_json
    from triage_bot.parsers.inputs import read_stream
    from triage_bot.parsers.records import ReportError
    from triage_bot.pipeline import diagnose, resolve
    from triage_bot.render.comment import render_comment
    from triage_bot.render.terminal import render_terminal
    from triage_bot.repair.guard import objections
    from triage_bot.repair.handwritten.edit import repair_checks
    from triage_bot.repair.handwritten.pattern import NoRepair
    from triage_bot.review.judge import judge
    from triage_bot.sandbox.workbench import FileCheckCall

from demo.project import SUITE

SEPARATOR = "\n====\n"  # between a test file and FileCheck's input


def one_input(data: bytes) -> None:
    text, separator, given = data.decode(errors="replace").partition(SEPARATOR)
    if separator:
        before = TestFile(text)
        with suppress(NoRepair):
            after = repair_checks(before, "t", [FileCheckCall(1, ("/t",), given, "", False)])
            objections(before, after)
            judge(before, after)
        return
    with suppress(ReportError):
        triage = resolve(diagnose(read_stream(io.BytesIO(data), "input")))
        for render in (render_comment, to_json, render_terminal):
            render(triage).encode()


def main() -> None:
    seeds = [write(samples.TWO) for write in samples.FORMATS] + [samples.mismatch()]
    for file in SUITE.rglob("*.ll"):
        checks = (d.pattern for d in TestFile(file.read_text()).directives if "[[" not in d.pattern)
        seeds.append(file.read_text() + SEPARATOR + "\n".join(checks).replace("6", "4"))
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_text(seed)
        atheris.Setup([sys.argv[0], corpus, "-timeout=20", *sys.argv[1:]], one_input)
        atheris.Fuzz()


main()
