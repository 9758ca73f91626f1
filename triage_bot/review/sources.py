"""Which of the pull request's files may be behind a cause."""

import re
from collections.abc import Sequence

from triage_bot.records.triage import FailingTest

_SHOWN = 3
_SOURCE_SUFFIXES = (".cpp", ".h", ".td", ".def", ".inc", ".c")
# Folders that hold the code of a whole layer, and so say nothing of a test beneath them.
_BROAD = re.compile(
    r"llvm|clang|mlir|lib|include|test|tools|Target|CodeGen|Transforms|Analysis|MC|Dialect"
)


class Sources:
    """The touched source files, indexed by the names that could lead a test to them."""

    def __init__(self, touched: Sequence[str]) -> None:
        self._by_file: dict[str, list[str]] = {}
        self._by_area: dict[str, list[str]] = {}
        for path in sorted(touched):
            *folders, file = path.split("/")
            if path.endswith(_SOURCE_SUFFIXES) and not {"test", "unittests"} & set(folders):
                self._by_file.setdefault(file, []).append(path)
                for area in {*folders, file.partition(".")[0]}:
                    if not _BROAD.fullmatch(area):
                        self._by_area.setdefault(area, []).append(path)

    def behind(self, tests: Sequence[FailingTest]) -> tuple[str, ...]:
        """Files that a message names; else those of the tests' target or pass, if they are few."""
        words = {word for test in tests for word in re.findall(r"[\w.]++", test.message or "")}
        if named := [path for word in sorted(words) for path in self._by_file.get(word, ())]:
            return tuple(named[:_SHOWN])
        areas = set.intersection(*({*(test.path or "").split("/")[:-1]} for test in tests))
        near = sorted({path for area in areas for path in self._by_area.get(area, ())})
        return tuple(near) if len(near) <= _SHOWN else ()
