"""Writes changed expectations into the test, each in the style of those around it."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from triage_bot.filecheck.expected import NO_DIAGNOSTICS, Comment, Expectation, Expected
from triage_bot.filecheck.testfile import TestFile

Renumber = Callable[[int], int]  # a line's number after the edit


class Wanted(NamedTuple):
    """An expectation as it should be."""

    prefix: str
    severity: str
    text: str = ""
    is_regex: bool = False
    times: str = ""
    target: int | None = None


class _Edit(NamedTuple):
    start: int
    end: int
    text: Callable[[Renumber], str]  # `@+2` depends on the other edits; its line ends do not


def written(
    file: Expected, changed: Mapping[Expectation, Wanted | None], added: Sequence[Wanted]
) -> TestFile:
    """None removes an expectation. Each `@+1` that stays goes on naming the same line."""
    writer = _Writer(file, changed)
    edits = [*writer.added(added), *(e for c in file.by_comment for e in writer.comment(c))]
    edits.sort(key=lambda edit: (edit.start, edit.end))
    text, ends = file.test.text, [edit.end for edit in edits]
    grown = (e.text(int).count("\n") - text.count("\n", e.start, e.end) for e in edits)
    shifts = [0, *accumulate(grown)]

    def renumber(line: int) -> int:
        start = file.starts[min(max(line, 1), len(file.starts)) - 1]
        return line + shifts[bisect_right(ends, start)]

    pieces, end = [], 0
    for edit in edits:
        pieces += [text[end : edit.start], edit.text(renumber)]
        end = max(end, edit.end)
    return TestFile("".join(pieces) + text[end:])


class _Writer:
    def __init__(self, file: Expected, changed: Mapping[Expectation, Wanted | None]) -> None:
        self._file, self._changed, self._text = file, changed, file.test.text
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._all = [each for each in file.expectations if each.severity != NO_DIAGNOSTICS]
        self._appended: dict[Comment, list[Wanted]] = {}
        tight = sum(each.head[0][-3] not in " \t" for each in self._all)
        self._gap = "" if 2 * tight > len(self._all) else " "  # before the `{{`
        apart = sum(each.head[0].partition("@")[0].endswith(" ") for each in self._all)
        self._before_at = (
            " " if 2 * apart > len(self._all) or (file.is_mlir and not self._all) else ""
        )
        self._within = {  # lines that start inside a comment or a literal
            line
            for each in file.lexemes
            if "\n" in each[0]
            for line in range(file.line_at(each.start()) + 1, file.line_at(each.end()) + 1)
        }

    def added(self, added: Sequence[Wanted]) -> list[_Edit]:
        """Call this before `comment`, which writes those that join a comment."""
        file, edits = self._file, []
        trailing: dict[int, list[Wanted]] = {}
        above: dict[int, list[tuple[Wanted, str]]] = {}
        for wanted in added:
            line = wanted.target or 1
            model = self._model(line)
            at = model.at if model else "+1" if file.is_mlir else ""
            beside = [e for e in self._all if e.line == line == e.target and not file.is_mlir]
            if wanted.severity == NO_DIAGNOSTICS:
                above.setdefault(self._start_of(line), []).append((wanted, ""))
            elif beside:
                self._appended.setdefault(beside[-1].comment, []).append(wanted)
            elif not at and self._has_room(line) and not (file.is_mlir and line in trailing):
                trailing.setdefault(line, []).append(wanted)
            elif at.startswith("-") and self._start_of(line + 1) == line + 1 < len(file.starts):
                above.setdefault(line + 1, []).append((wanted, at))
            else:
                above.setdefault(self._start_of(line), []).append((wanted, at))
        for line, own in trailing.items():
            end = file.starts[line - 1] + len(file.test.lines[line - 1].rstrip())
            text = " // " + " ".join(self._spelled(wanted, "") for wanted in own)
            edits.append(_Edit(end, end, _fixed(text)))
        return [*edits, *(self._own_lines(line, own) for line, own in above.items())]

    def comment(self, comment: Comment) -> Iterator[_Edit]:
        """What stays moves up into the first places, so that no `// \\` is left behind."""
        own = self._file.by_comment[comment]
        kept = [each for each in own if self._changed.get(each, True)]
        texts = [self._rewritten(each) for each in kept]
        texts += [_fixed(self._spelled(each, "")) for each in self._appended.get(comment, ())]
        for place, text in zip(own, texts, strict=False):
            yield _Edit(place.head.start(), place.end, text)
        last, gap = self._file.line_at(own[-1].end), " "
        if last > own[-1].line:  # the author gives each a line
            lead = self._text[self._file.starts[last - 1] : own[-1].head.start()]
            splice = " \\" * self._text.startswith("//", comment.start)
            gap = gap if lead.strip(" \t/*") else splice + self._newline + lead
        for text in texts[len(own) :]:
            yield _Edit(own[-1].end, own[-1].end, _fixed(gap + text(int)))
        if len(texts) >= len(own):
            return
        if self._file.says_more(comment, own):
            for each in own[len(texts) :]:
                start = len(self._text[: each.head.start()].rstrip(" \t"))
                yield _Edit(start, each.end, _fixed(""))
        elif texts:
            yield _Edit(own[len(texts) - 1].end, own[-1].end, _fixed(""))
        else:
            yield self._without(comment)

    def _without(self, comment: Comment) -> _Edit:
        file, text = self._file, self._text
        first, last = file.line_at(comment.start), file.line_at(comment.end)
        start, end = file.starts[first - 1], min(file.starts[last], len(text))
        before, after = text[start : comment.start], text[comment.end : end]
        if not (before + after).strip() and self._start_of(first) == first:
            return _Edit(start, end, _fixed(""))
        between = " " * bool(before.strip() and after[:1].strip())
        return _Edit(start + len(before.rstrip(" \t")), comment.end, _fixed(between))

    def _rewritten(self, old: Expectation) -> Callable[[Renumber], str]:
        head, new = old.head, self._changed.get(old)

        def text(renumber: Renumber) -> str:
            groups = {}
            if new:
                groups = {"severity": new.severity, "count": new.times}
                groups["re"] = "-re" * new.is_regex
            if old.target and re.fullmatch(r"[+-]\d++", old.at):
                offset = renumber(old.target) - renumber(old.line)
                groups["at"] = old.at if offset == int(old.at) else f"{offset:+}"
            elif old.target and old.at.isdigit():
                groups["at"] = str(int(old.at) + renumber(old.target) - old.target)
            spelled = self._text[head.start() : old.end]
            if new:
                spelled = head[0] + new.text + "}}"
            for name in ("count", "at", "re", "severity"):  # from the right
                if head[name] and name in groups:
                    start, end = (n - head.start() for n in head.span(name))
                    end += not groups[name] and spelled[end] == " " == spelled[start - 1]
                    spelled = spelled[:start] + groups[name] + spelled[end:]
            return spelled

        return text

    def _own_lines(self, line: int, own: Sequence[tuple[Wanted, str]]) -> _Edit:
        """New lines of comment before this line, each with the `@` of the author's to follow."""
        lines, start = self._file.test.lines, self._file.starts[line - 1]

        def text(renumber: Renumber) -> str:
            new = []
            for number, (wanted, at) in enumerate(own, renumber(line) - len(own)):
                code = lines[(wanted.target or 1) - 1]
                indent = code[: len(code) - len(code.lstrip(" \t"))]
                below = at == "below" and wanted.target == line
                place = "below" if below else f"{renumber(wanted.target or 1) - number:+}"
                new.append(f"{indent}// {self._spelled(wanted, place)}{self._newline}")
            return "".join(new)

        return _Edit(start, start, text)

    def _spelled(self, wanted: Wanted, at: str) -> str:
        if wanted.severity == NO_DIAGNOSTICS:
            return f"{wanted.prefix}-{NO_DIAGNOSTICS}"
        name = f"{wanted.prefix}-{wanted.severity}{'-re' * wanted.is_regex}"
        place, count = f"{self._before_at}@{at}" * bool(at), f" {wanted.times}" * bool(wanted.times)
        return name + place + count + self._gap + "{{" + wanted.text + "}}"

    def _model(self, line: int) -> Expectation | None:
        """The commonest style among the nearest few, or that of one for this very line."""
        near = sorted(self._all, key=lambda each: abs((each.target or each.line) - line))[:5]
        near = [each for each in near if each.target == line] or near
        styles = Counter(each.at[:1] for each in near)
        return max(near, key=lambda each: styles[each.at[:1]], default=None)

    def _has_room(self, line: int) -> bool:
        """Whether a comment can follow the line's code."""
        text = self._file.test.lines[line - 1].strip()
        return self._start_of(line + 1) > line and "//" not in text and not text.startswith("#")

    def _start_of(self, line: int) -> int:
        """The nearest line, at or above this one, before which a new line may stand."""
        lines = self._file.test.lines
        while line > 1 and (line in self._within or lines[line - 2].rstrip().endswith("\\")):
            line -= 1
        return line


def _fixed(text: str) -> Callable[[Renumber], str]:
    return lambda _: text
