"""What a front end's new IR promises that its old IR did not, such as `nuw` or `noundef`.

Running both cannot show that a promise holds, so a person has to know of each.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Evidence
from triage_bot.review.listings import Function
from triage_bot.review.rows import Kind, Row, line_numbers


def promises(function: Function, row: Row) -> list[str]:
    """Those that this row's line gains."""
    if function.run.tool != "clang" or not function.same_input:
        return []
    if row.kind is not Kind.CHANGED or row.old is None or row.new is None:
        return []
    old, new = function.old.lines[row.old], function.new.lines[row.new]
    if old.family != new.family:
        return []
    was, now = (Counter(re.findall(function.target.promises, x.shape)) for x in (old, new))
    return list(now - was)


def added_promises(rows: Mapping[Function, list[Row]]) -> Iterator[Finding]:
    """The commonest first."""
    lines: dict[tuple[str, str], set[int | None]] = {}
    for function, own in rows.items():
        for row in own:
            for promise in promises(function, row):
                family = function.new.lines[row.new or 0].family
                lines.setdefault((promise, family), set()).add(line_numbers(function, row)[1])
    for texts in sorted(lines, key=lambda texts: -len(lines[texts])):
        yield Finding(Evidence.PROMISE, texts, (len(lines[texts]),))
