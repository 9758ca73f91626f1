"""lit's xunit XML."""

import re
from collections.abc import Iterable
from xml.parsers import expat

from .limits import MAX_NESTING, Output, check_failures, over_limit
from .records import NoResults, Observer, Report, Result, Totals, Unreadable, lit_name

# `re`, since it scans plain text faster than `regex` does.
_PASSES = re.compile(
    r"<testcase [^>]{1,999}+(?<=/)>\n(?>(?:<testcase [^>]{1,999}+(?<=/)>\n){1,999})"
)
_FAILING = ("failure", "error")


def read_xunit(chunks: Iterable[str], observer: Observer | None) -> Report:
    reader = _Reader(observer)
    truncated = False
    try:
        for chunk in chunks:
            reader.feed(chunk)
        reader.parser.Parse("", True)
    except expat.ExpatError as error:
        if not reader.cases:
            raise NoResults(f"the XML breaks off before its first test ({error})") from None
        truncated = bool(reader.open)  # text after the root element does no harm
        reader.end_failure(truncated=True)
    if not reader.suites and not reader.cases:
        raise NoResults("the XML holds no test suite")
    failed = len(reader.results)
    totals = Totals(reader.cases - reader.skipped - failed, reader.skipped, failed)
    if truncated:
        totals = Totals(failed=reader.announced if reader.announced > failed else None)
    return Report(tuple(reader.results), totals, truncated=truncated, format="xunit")


class _Reader:
    """expat's callbacks."""

    def __init__(self, observer: Observer | None) -> None:
        self.results: list[Result] = []
        self.suites = self.cases = self.skipped = self.announced = self.open = 0
        self._observer = observer
        self._suite = ""
        self._case: dict[str, str] = {}
        self._outcome = ""
        self._output: Output | None = None
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartDoctypeDeclHandler = self._refuse_dtd
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end

    def feed(self, chunk: str) -> None:
        """Runs of passing tests are counted without expat, unless somebody wants their names."""
        position = 0
        for run in () if self._observer else _PASSES.finditer(chunk):
            self.parser.Parse(chunk[position : run.start()], False)
            position = run.start()
            if self.open and not self._output:
                self.cases += chunk.count("<", *run.span())
                position = run.end()
        self.parser.Parse(chunk[position:], False)

    def _refuse_dtd(self, *_: object) -> None:
        raise Unreadable("the XML has a DTD, which lit never writes")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.open += 1
        if self.open > MAX_NESTING:
            raise over_limit("the XML's nesting", MAX_NESTING)
        if tag == "testcase":
            self.cases += 1
            self._case = attributes
            self._outcome = ""
        elif tag == "testsuite":
            self.suites += 1
            self._suite = attributes.get("name", "")
            failures = attributes.get("failures", "")
            self.announced += int(failures) if failures.isdecimal() and len(failures) < 10 else 0
        elif self._outcome or not self._case:
            return
        elif tag == "skipped":
            self.skipped += 1
            self._outcome = tag
        elif tag in _FAILING:
            self._outcome = tag
            self._output = Output()
            self.parser.CharacterDataHandler = self._output.add

    def _end(self, tag: str) -> None:
        self.open -= 1
        if tag != "testcase":
            if tag in _FAILING:
                self.end_failure(truncated=False)
        elif self._observer and self._outcome != "skipped":
            self._observer(self._name(), not self._outcome, _seconds(self._case.get("time", "")))

    def end_failure(self, *, truncated: bool) -> None:
        if output := self._output:
            cut = truncated or output.overflowed
            self.results.append(Result(self._name(), "".join(output.parts), truncated=cut))
            check_failures(len(self.results))
            self._output = self.parser.CharacterDataHandler = None

    def _name(self) -> str:
        folder = self._case.get("classname", "")
        suite = self._suite or folder.partition(".")[0]
        return lit_name(suite, f"{folder}/{self._case.get('name', '')}".lstrip("/"))


def _seconds(text: str) -> float | None:
    return float(text) if len(text) < 20 and text.replace(".", "", 1).isdecimal() else None
