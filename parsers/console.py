"""Text that holds test results: lit's console output, CI logs, comments and pastes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import regex

from . import blocks, ninja, premerge, summary
from .blocks import Block, ResultLine
from .excerpts import OUTPUT_STARTS, Excerpts, starts_excerpt
from .limits import MAX_ECHO_CHARS, MAX_FAILURES, check_failures
from .platforms import platform_named
from .records import OUTCOMES, BuildError, Observer, Report, Result, Status, Totals, add_up
from .unwrap import Lines

# Each passing test's line that another one follows
_PASSES = regex.compile(r"(?:\nPASS: .*+(?=\nPASS: )){1,999}+")
# `LLVM-Unit :: IR/./IRTests/3/8`, and `--gtest_filter=Sum.Adds` in its output
_SHARD = regex.compile(r"/\d++/\d++$")
_GTEST_FILTER = regex.compile(r"--gtest_filter=([\w/]++)\.([\w/]++)")


def read_console(chunks: Iterable[str], observer: Observer | None) -> Iterator[Report]:
    """One report, or one per premerge comment."""
    # Nearly all of a log is passes, and the last of each run says all that we need.
    lines = Lines(chunks if observer else (_PASSES.sub("", chunk) for chunk in chunks))
    reader = _Reader(lines, observer)
    for line in lines:
        text = line.lstrip()[:MAX_ECHO_CHARS]
        if result := blocks.result_line(text) or blocks.quoted_result_line(text):
            reader.read_result(result)
        elif text[0] == "#" and (title := premerge.TITLE.match(text)):
            yield from reader.finish()
            reader = _Reader(lines, observer, platform_named(title[1]) or title[1])
        elif not (reader.read_lit(text) or reader.read_comment(text)):
            reader.read_other(line, text)
    yield from reader.finish()


class _Reader:
    def __init__(
        self, lines: Lines, observer: Observer | None, platform: str | None = None
    ) -> None:
        self._lines = lines
        self._observer = observer
        self._platform = platform
        self._results: dict[str, Result] = {}
        self._excerpts = Excerpts()
        self._build_errors: list[BuildError] = []
        self._totals: list[Totals] = []
        self._comment_counts: dict[str, int] = {}
        self._run: set[str] = set()  # the failing tests of the lit run being read
        self._listed: set[str] = set()  # those that its summary names
        self._lone_names: list[str] = []  # outside any list of failures
        self._latest: str | None = None  # the test of the last result line or banner
        self._running = False  # a run has begun and not yet reached its counts
        self._whole_log = False  # as against a paste, which holds only what its author chose
        self._truncated = self._seen = self._build_failed = False

    def read_result(self, opener: ResultLine) -> None:
        self._seen = True
        self._running |= bool(opener.total)
        following = self._lines.peek()
        block = Block("", truncated=False)
        if blocks.banner(following) == opener.name:
            next(self._lines)
            block = blocks.read_lit_block(self._lines, opener if opener.total else None)
        elif following.startswith(OUTPUT_STARTS):
            block = blocks.read_lit_block(self._lines, opener if opener.total else None)
        self._latest = opener.name
        if OUTCOMES[opener.code] == "failed":
            self._add(Result(opener.name, block.text, Status(opener.code), block.truncated))
        elif self._observer and OUTCOMES[opener.code] == "passed":
            self._observer(opener.name, True, None)

    def read_lit(self, text: str) -> bool:
        """Reads what lit or compiletest starts at this line, if anything."""
        if name := blocks.banner(text) or blocks.quoted_banner(text):
            self._latest = name
            block = blocks.read_lit_block(self._lines, None)
            self._add(Result(name, block.text, truncated=block.truncated))
        elif text[0] == "-" and (header := blocks.COMPILETEST.match(text)):
            block = blocks.read_compiletest_block(self._lines)
            self._add(Result(header[1], block.text, Status.FAIL, block.truncated))
        elif text.startswith("-- Testing: "):
            self._truncated |= self._running
            self._running = self._whole_log = True
            self._run, self._listed = set(), set()
        elif listed := summary.read_list(text, self._lines):
            self._listed.update(listed)
            for name, status in listed.items():
                self._add(Result(name, status=status))
        elif totals := summary.read_counts(text, self._lines, after_list=bool(self._listed)):
            self._close_run(totals)
        elif self._observer and (time := summary.TIME.match(text)):
            self._observer(time[2], time[2] not in self._results, float(time[1]))
        else:
            return False
        return True

    def read_comment(self, text: str) -> bool:
        """Reads what a premerge comment starts at this line, if anything."""
        if count := premerge.COUNT.match(text):
            self._comment_counts[count[2]] = int(count[1])
        elif text[0] == "<" and (result := premerge.read_details(text, self._lines)):
            self._add(result)
        elif text.startswith(premerge.TOO_LARGE):
            self._truncated = True
        elif text.startswith(premerge.BUILD_FAILED):
            self._build_failed = True
        elif not text.startswith(premerge.NOTHING_RAN):
            return False
        self._seen = True
        return True

    def read_other(self, line: str, text: str) -> None:
        if text.startswith("FAILED: ") or ": fatal: " in text:
            read = ninja.read_failed_step if text.startswith("FAILED: ") else ninja.read_lit_error
            if error := read(text, self._lines):
                self._build_errors.append(error)
                check_failures(len(self._build_errors))
        elif starts_excerpt(text):
            self._lines.put_back(line)
            self._excerpts.add(blocks.read_excerpt(self._lines).text, after=self._latest)
        elif len(self._lone_names) < MAX_FAILURES and (name := summary.lone_name(text)):
            self._lone_names.append(name)

    def _add(self, result: Result) -> None:
        self._seen = True
        for part in _split_shard(result):
            if earlier := self._results.get(part.name):
                fuller = max(earlier, part, key=lambda each: len(each.output))
                part = replace(fuller, status=earlier.status or part.status)
            self._results[part.name] = part
            if not earlier:
                self._run.add(part.name)
        check_failures(len(self._results))

    def _close_run(self, totals: Totals) -> None:
        if self._running and len(self._listed) == totals.failed:
            # lit's own list is whole, so any other name came from a test's output.
            for name in self._run - self._listed:
                if " :: " in name:
                    del self._results[name]
        elif totals.failed and not self._results and not self._whole_log:
            # The paste starts inside the list. Those of passed or skipped tests stand above it.
            for name in self._lone_names[-totals.failed :]:
                self._add(Result(name))
        # A build system that fails prints the end of its log again.
        nothing_new = not self._run and (totals.failed or not self._running)
        if not (nothing_new and totals in self._totals):
            self._totals.append(totals)
        self._run, self._listed = set(), set()
        self._running, self._seen = False, True

    def finish(self) -> Iterator[Report]:
        pasted = not self._whole_log
        for result in self._excerpts.results(self._results, self._lone_names, pasted=pasted):
            self._add(result)
        if self._build_failed and not self._build_errors:
            self._build_errors.append(BuildError("build", "premerge gives no details"))
        if not self._seen and not self._build_errors:
            return
        if counts := self._comment_counts:
            # Premerge leaves out a count of 0, unless the comment ends right here.
            rest = 0 if "failed" in counts or not self._results else None
            fields = ("passed", "skipped", "failed")
            self._totals.append(Totals(*(counts.get(field, rest) for field in fields)))
        totals = add_up(self._totals)
        results = tuple(self._results.values())
        if self._observer:
            for result in results:
                self._observer(result.name, False, None)
        truncated = self._truncated or self._running or (totals.failed or 0) > len(results)
        truncated |= bool(results) and results[-1].truncated and not self._totals
        yield Report(results, totals, tuple(self._build_errors), self._platform, truncated, "text")


def _split_shard(result: Result) -> list[Result]:
    """lit's summary names a gtest shard's failing tests, not the shard."""
    if not (shard := _SHARD.search(result.name)):
        return [result]
    pieces = _GTEST_FILTER.split(result.output)[1:]
    program = result.name[: shard.start()]
    return [
        replace(result, name=f"{program}/{suite}/{test}", output=f"--gtest_filter={test}{output}")
        for suite, test, output in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    ] or [result]
