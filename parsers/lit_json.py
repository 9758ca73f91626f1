"""lit's JSON, from `llvm-lit -o`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import ijson

from .limits import MAX_NESTING, MAX_OUTPUT_CHARS, check_failures, over_limit
from .records import OUTCOMES, NoResults, Observer, Report, Result, Status, Totals


def read_lit_json(chunks: Iterable[str], observer: Observer | None) -> Report:
    results = []
    counts = Counter[str]()
    truncated = False
    for test, whole in _tests(chunks):
        truncated = not whole
        name, code = test.get("name"), str(test.get("code"))
        if not isinstance(name, str) or not ("code" in test or (whole and "output" in test)):
            continue
        if code not in OUTCOMES:  # a suite can define its own codes, and this one may be bad
            test["output"], code = f"Test has the unknown result code {code!r}", "UNRESOLVED"
        outcome = OUTCOMES[code]
        counts[outcome] += 1
        if outcome == "failed":
            output = str(test.get("output") or "")
            cut = truncated or len(output) > MAX_OUTPUT_CHARS
            results.append(Result(name, output[:MAX_OUTPUT_CHARS], Status(code), cut))
            check_failures(len(results))
        if observer and outcome != "skipped":
            elapsed = test.get("elapsed")
            seconds = float(elapsed) if isinstance(elapsed, int | float) else None
            observer(name, outcome == "passed", seconds)
    if not counts and truncated:
        raise NoResults("the JSON breaks off or is damaged before its first test")
    if not counts:
        raise NoResults("the JSON holds none of lit's test results")
    totals = Totals(counts["passed"], counts["skipped"], counts["failed"])
    return Report(
        tuple(results), Totals() if truncated else totals, truncated=truncated, format="json"
    )


def _tests(chunks: Iterable[str]) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each item of `tests`, and whether it is whole; only the last can be cut."""
    depth = 0
    section = key = ""
    test: dict[str, Any] = {}
    for event, value in _events(chunks):
        if event in ("start_map", "start_array"):
            depth += 1
            if depth > MAX_NESTING:
                raise over_limit("the JSON's nesting", MAX_NESTING)
        elif event in ("end_map", "end_array"):
            depth -= 1
            if depth == 0:
                return
            if depth == 2 and test:
                yield test, True
                test = {}
        elif event == "map_key":
            key = value
            section = value if depth == 1 else section
        elif depth == 3 and section == "tests":
            test[key] = value
    yield test, False


def _events(chunks: Iterable[str]) -> Iterator[tuple[str, Any]]:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, use_float=True)
    try:
        for chunk in chunks:
            parser.send(chunk.encode())
            yield from events
            events.clear()
    except (ijson.JSONError, UnicodeDecodeError):
        yield from events  # what came before the damage still counts
