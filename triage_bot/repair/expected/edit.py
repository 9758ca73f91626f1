"""Decides what each expectation becomes, so that every RUN line finds what it reports."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from triage_bot.diagnosis.diagnostics import Mismatch, Pair, paired
from triage_bot.filecheck.check_files import parts
from triage_bot.filecheck.expected import NO_DIAGNOSTICS, Expectation, Expected, verify_prefixes
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.expected import Unedited
from triage_bot.findings.finding import Finding
from triage_bot.records.triage import DiagnosticChange
from triage_bot.repair.expected.wording import reworded, spelled
from triage_bot.repair.expected.writing import Wanted, written

# How the parsers of clang and MLIR start an error: the test's input is out of date.
_DOES_NOT_PARSE = re.compile(
    r"expected (?:'\W{1,3}'|expression|identifier|unqualified-id|attribute value|SSA operand"
    r"|non-function type|operation name|valid keyword|type$)|'.{1,300}' file not found"
    r"|unknown type name|use of un(?:declared|known) |call to undeclared function|custom op '"
    r"|Dialect `|failed to parse |invalid properties |use of value '%|unknown (?:attribute|type) `"
)
_CONDITIONAL = re.compile(r"\s*+#\s*+(?:(if)|endif)")
_SPLIT = "// -----"  # between the parts of an MLIR test


class NotEditable(Exception):
    def __init__(self, kind: Unedited, at: Mismatch | Wanted, line: int | None) -> None:
        self.finding = Finding(kind, (f"{at.severity}: {at.text}",), line=line)


def does_not_parse(pair: Pair) -> bool:
    """A test that expected much the same error before is about that error."""
    return bool(not pair.old and pair.new and _DOES_NOT_PARSE.match(pair.new.text))


class Editor:
    """`reported` has the mismatches of each RUN line that fails, by its line."""

    def __init__(self, test: TestFile, path: str, reported: Mapping[int, Sequence[Mismatch]]):
        self._file, self._path = Expected(test), path
        self._runs = {run.line: set(ps) for run in test.runs if (ps := verify_prefixes(run))}
        self._parts = dict(parts(test))
        self.pairs = {
            run: paired([self._located(each) for each in mismatches])
            for run, mismatches in reported.items()
            if run in self._runs
        }

    def edited(self) -> TestFile:
        """Raises NotEditable."""
        for pair in (pair for pairs in self.pairs.values() for pair in pairs):
            self._require_editable(pair)
        # By RUN line: what takes each failing expectation's place, and what is needed besides.
        instead: dict[Expectation, dict[int, Wanted | None]] = {}
        needed: dict[Wanted, set[int]] = {}
        for run, pairs in self.pairs.items():
            own, others = self._for_run(run, pairs)
            for old, new in own.items():
                instead.setdefault(old, {})[run] = new
            for wanted in others:
                needed.setdefault(wanted, set()).add(run)
        changed: dict[Expectation, Wanted | None] = {}
        for old, by_run in instead.items():
            # Under an #if, a RUN line that does not fail may never see the comment.
            silent = set() if old.line in self._conditional else self._readers(old) - by_run.keys()
            outcomes = dict.fromkeys(silent, _as_it_is(old)) | by_run
            agreed = len(set(outcomes.values())) == 1
            changed[old] = by_run[min(by_run)] if agreed else None
            for run, outcome in outcomes.items():
                if outcome and not agreed:
                    needed.setdefault(outcome._replace(prefix=""), set()).add(run)
        added = [
            wanted._replace(prefix=prefix)
            for wanted, runs in needed.items()
            for prefix in self._prefixes_for(wanted, runs)
        ]
        added += self._mind_no_diagnostics(changed, added)
        return written(self._file, changed, added)

    def _located(self, mismatch: Mismatch) -> Mismatch:
        """With the test's own path and line numbers, where it is in the test."""
        name = f"/{mismatch.file or self._path}".replace("\\", "/")
        ours = name.endswith(f"/{self._path}") or name == "/<stdin>"
        part = next((n for part, n in self._parts.items() if name.endswith(f"/{part}")), None)
        if not ours and not part:
            return mismatch
        first = part.start - 1 if part else 0
        line, comment = (n and n + first for n in (mismatch.line, mismatch.comment))
        if self._file.is_mlir and comment:
            line = next((e.target for e in self._file.expectations if e.line == comment), line)
        return mismatch._replace(file=self._path, line=line, comment=comment)

    def _require_editable(self, pair: Pair) -> None:
        new = pair.new
        if not new or pair.change is DiagnosticChange.REWORDED:
            return
        if new.file != self._path or not new.line or new.line > len(self._file.test.lines):
            raise NotEditable(Unedited.NO_PLACE, new, None)
        if does_not_parse(pair):
            raise NotEditable(Unedited.DOES_NOT_PARSE, new, new.line)
        # MLIR stops at an error, so nothing else in that part of the test would be checked.
        if self._file.is_mlir and new.severity == "error":
            part = bisect(self._splits, new.line)
            errors = (e for e in self._file.expectations if e.severity == "error")
            if all(bisect(self._splits, each.line) != part for each in errors):
                raise NotEditable(Unedited.REJECTED, new, new.line)

    def _for_run(
        self, run: int, pairs: Sequence[Pair]
    ) -> tuple[dict[Expectation, Wanted | None], list[Wanted]]:
        failing: dict[Expectation, list[Wanted | None]] = {}
        others: list[Wanted] = []
        for change, old, new in _in_place(pairs):
            if not old:
                assert new
                others.append(Wanted("", new.severity, spelled(new.text), target=new.line))
                continue
            comment = self._expectation(old, run, failing)
            wanted = new and _as_it_is(comment)._replace(severity=new.severity)
            if wanted and new and change is DiagnosticChange.GONE:
                wanted = wanted._replace(text=spelled(new.text), is_regex=False)
            elif wanted and new:
                wanted = wanted._replace(text=reworded(comment.text, new.text, comment.is_regex))
            if wanted and new and change is DiagnosticChange.MOVED:
                others.append(wanted._replace(prefix="", times="", target=new.line))
                wanted = None
            failing.setdefault(comment, []).append(wanted)
        own: dict[Expectation, Wanted | None] = {}
        for each, outcomes in failing.items():
            left = _least(each) - len(outcomes)
            if not left and len(set(outcomes)) == 1:
                own[each] = outcomes[0]
                continue
            own[each] = _as_it_is(each)._replace(times=_count(left)) if left > 0 else None
            others += [wanted._replace(prefix="", times="") for wanted in outcomes if wanted]
        once = self._file.is_mlir  # one comment stands for any number of equal diagnostics
        return own, [w._replace(times=_count(1 if once else n)) for w, n in Counter(others).items()]

    def _expectation(
        self, old: Mismatch, run: int, failing: Mapping[Expectation, Collection[object]]
    ) -> Expectation:
        for each in self._file.expectations:
            same = each.severity == old.severity and each.text.strip() == old.text.strip()
            read = each.line == old.comment and each.prefix in self._runs[run]
            if same and read and len(failing.get(each, ())) < _least(each):
                return each
        raise NotEditable(Unedited.NO_COMMENT, old, old.comment)

    def _readers(self, at: Expectation | Wanted) -> set[int]:
        """The RUN lines that have its prefix, if it has one, and compile its part of the test."""
        line = at.line if isinstance(at, Expectation) else at.target or 0
        part = next((name for name, lines in self._parts.items() if line in lines), "")
        return {
            run.line
            for run in self._file.test.runs
            if run.line in self._runs and part.rpartition("/")[2] in run.text
            if not at.prefix or at.prefix in self._runs[run.line]
        }

    def _prefixes_for(self, wanted: Wanted, runs: set[int]) -> list[str]:
        """Prefixes that each of these RUN lines has exactly one of, and no other has."""
        if wanted.severity != NO_DIAGNOSTICS and not (wanted.text and wanted.target):
            raise NotEditable(Unedited.NO_PLACE, wanted, wanted.target)
        foreign = {p for run in self._readers(wanted) - runs for p in self._runs[run]}
        chosen, waiting = [], sorted(runs)
        while waiting and (free := self._runs[waiting[0]] - foreign):
            prefix = max(
                sorted(free),
                key=lambda p: (sum(p in self._runs[r] for r in waiting), p == "expected"),
            )
            chosen.append(prefix)
            foreign.update(
                p for run in waiting if prefix in self._runs[run] for p in self._runs[run]
            )
            waiting = [run for run in waiting if prefix not in self._runs[run]]
        if not waiting:
            return chosen
        shared = set.intersection(*(self._runs[run] for run in runs))
        if shared and wanted.target in self._conditional:
            return ["expected" if "expected" in shared else min(shared)]
        raise NotEditable(Unedited.CONFLICT, wanted, wanted.target)

    def _mind_no_diagnostics(
        self, changed: dict[Expectation, Wanted | None], added: Sequence[Wanted]
    ) -> list[Wanted]:
        """clang demands `expected-no-diagnostics` of just those RUN lines that expect none."""
        file = self._file
        staying = [e for e in file.expectations if changed.get(e, True)]
        gaining = {run for wanted in added for run in self._readers(wanted)} & self.pairs.keys()
        for each in (e for e in staying if e.severity == NO_DIAGNOSTICS):
            if self._readers(each) & gaining:
                changed[each] = None
        left: list[Expectation | Wanted] = [*(e for e in staying if changed.get(e, True)), *added]
        bare = self._runs.keys() - {run for each in left for run in self._readers(each)}
        gone = [each.line for each, new in changed.items() if not new]
        if file.is_mlir or not bare or not gone:
            return []
        line = min(gone) if self._parts else file.test.runs[-1].last_line + 1
        wanted = Wanted("", NO_DIAGNOSTICS, target=min(line, len(file.test.lines)))
        return [wanted._replace(prefix=prefix) for prefix in self._prefixes_for(wanted, bare)]

    @cached_property
    def _conditional(self) -> set[int]:
        """The lines within an #if."""
        depth, lines = 0, set()
        for number, line in enumerate(self._file.test.lines, 1):
            if directive := _CONDITIONAL.match(line):
                depth += 1 if directive[1] else -1
            if depth > 0:
                lines.add(number)
        return lines

    @cached_property
    def _splits(self) -> list[int]:
        return [n for n, line in enumerate(self._file.test.lines, 1) if line.startswith(_SPLIT)]


def _in_place(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """A new diagnostic takes over the comment of one that has gone from its line."""
    new = [pair.new for pair in pairs if pair.new and not pair.old]
    for pair in pairs:
        if (old := pair.old) and not pair.new:
            heirs = (n for n in new if (n.line, n.severity) == (old.line, old.severity))
            if heir := next(heirs, None):
                new.remove(heir)
            yield pair._replace(new=heir)
        elif old:
            yield pair
    yield from (Pair(DiagnosticChange.NEW, None, each) for each in new)


def _as_it_is(old: Expectation) -> Wanted:
    return Wanted(old.prefix, old.severity, old.text, old.is_regex, old.times, old.target)


def _least(expectation: Expectation) -> int:
    """The 2 of `2`, `2+` and `2-4`."""
    return int(re.split(r"[+-]", expectation.times)[0] or 1)


def _count(number: int) -> str:
    return str(number) if number > 1 else ""
