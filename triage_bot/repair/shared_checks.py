"""A file of checks beside the tests that read it, such as OpenMP's .inc files.

It is edited as one test that has the RUN lines of all its readers, so that an edit for one of
them breaks no other, and all of them get the same diff.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from triage_bot.filecheck.check_files import check_file, checks_read, other_check_files
from triage_bot.filecheck.options import read_options
from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.finding import Finding
from triage_bot.git.checkout import Checkout
from triage_bot.records.execution import Output


@dataclass(frozen=True)
class SharedChecks:
    path: str
    text: str
    readers: Mapping[str, TestFile]  # by path

    def as_test(self, text: str) -> TestFile:
        """The RUN lines come last, so that the checks keep their line numbers."""
        return TestFile(text + self._trailer)

    def text_of(self, test: TestFile) -> str:
        return test.text.removesuffix(self._trailer)

    def outputs(self, reader: str, outputs: Sequence[Output]) -> Iterator[Output]:
        """A reader's calls that read this file, as if `as_test` had made them."""
        lines = {real: line for line, real in self._real_lines(reader).items()}
        for output in outputs:
            file = checks_read(self.readers[reader], reader, output)
            if file and file.path == self.path and (line := lines.get(output.run_line)):
                name = read_options(output.arguments).check_file
                arguments = tuple(self.path if each == name else each for each in output.arguments)
                yield replace(output, run_line=line, arguments=arguments)

    def for_reader(self, reader: str, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        """With the numbers that the RUN lines have in this reader, and none for another's."""
        lines = self._real_lines(reader)
        return tuple(
            replace(f, run_line=lines.get(f.run_line, f.run_line)) if f.run_line else f
            for f in findings
        )

    def _real_lines(self, reader: str) -> dict[int, int | None]:
        """By their numbers in `as_test`."""
        runs = enumerate(self._runs, self.text.count("\n") + 2)
        return {line: run.line if path == reader else None for line, (path, run) in runs}

    @cached_property
    def _runs(self) -> list[tuple[str, RunLine]]:
        return [
            (path, run)
            for path, test in self.readers.items()
            for run in test.runs
            for files in [(check_file(test, path, c.options.check_file) for c in run.calls)]
            if any(file and file.path == self.path for file in files)
        ]

    @cached_property
    def _trailer(self) -> str:
        runs = [run.text for _, run in self._runs]
        bare = TestFile(self.text + "".join(f"\nRUN: {text}" for text in runs))
        marker = min((lead.strip() for lead in bare.leads), key=lambda m: (len(m), m), default="")
        return "".join(f"\n{marker} RUN: {text}" for text in runs)


def shared_checks(checkout: Checkout, path: str, reader: str) -> SharedChecks:
    """Other readers are looked for beside this one, and in or below the file's own folder."""
    file = PurePosixPath(path)
    folder = checkout.root / str(file.parent).partition("/Inputs")[0]
    near = {*folder.rglob("*"), *(checkout.root / reader).parent.iterdir()}
    readers = {}
    for each in sorted(str(found.relative_to(checkout.root)) for found in near):
        named = checkout.has(each) and os.fsencode(file.name) in (checkout.root / each).read_bytes()
        test = checkout.find(each) if named or each == path else None
        if test and test.runs and (each == path or path in other_check_files(test, each)):
            readers[each] = test
    return SharedChecks(path, checkout.read(path).text, readers)
