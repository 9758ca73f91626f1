"""`make fuzz`: atheris on the readers, the diagnosis, the guard and hand edits."""

import io
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["triage_bot"]):
    from tests import samples
    from triage_bot.filecheck.guard import objections
    from triage_bot.filecheck.testfile import TestFile
    from triage_bot.parsers.inputs import read_stream
    from triage_bot.parsers.records import ReportError
    from triage_bot.pipeline import diagnose, resolve
    from triage_bot.records.change import Change
    from triage_bot.records.execution import Output
    from triage_bot.records.json_report import to_json
    from triage_bot.render.comment import render_comment
    from triage_bot.render.sentences import sentences
    from triage_bot.render.terminal import render_terminal
    from triage_bot.repair.handwritten.edit import edit_checks
    from triage_bot.review.check_edits import check_edits
    from triage_bot.review.verdict import judge

from demo.project import SUITE

SEPARATOR = "\n====\n"  # between a test file and FileCheck's input


def one_input(data: bytes) -> None:
    text, separator, given = data.decode(errors="replace").partition(SEPARATOR)
    if separator:
        before = TestFile(text)
        outputs = [Output(run.line, ("/t",), given, passed=False) for run in before.runs[:1]]
        edit = edit_checks(before, "t", outputs)
        after = edit.test or TestFile(given)
        sentences([*edit.findings, *objections(before, after, outputs)])
        check_edits(before, after)
        judge(Change("t", before, after))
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
