"""What the loop vectorizer did to a function of IR: how many loops, how wide, how interleaved."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from triage_bot.findings.finding import Finding
from triage_bot.findings.review import Metric, Worse
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import Subject

_BODY = r"(?i)(?:\[\[)?vector[._]body\d*+(?:\]\])?:"  # vector.body:  [[VECTOR_BODY2]]:
_EPILOGUE = r"(?i)(?:\[\[)?vec[._]epilog[._]vector[._]body"
_AFTER_BODY = r"(?i)(?:\[\[)?(?:middle[._]block|vector[._]early[._]exit|scalar[._]ph)"
# %index.next = add nuw i64 %index, 8
_STEP = r"(?i)\W++index[._]next\d*+\W++add (?:n[us]w )*i\d++ \S++ (\S++)$"
_VECTOR = r"<(vscale x )?([1-9]\d{0,4}) x "
_OTHER_WIDTH = r"(?i:wide[._](?:masked[._])?vec|interleave)|partial\.reduce| (?:phi|shufflevector) "


def counted(function: Subject) -> dict[Metric, int]:
    """Width and interleave count are the first vector loop's; a scalar loop has 1 of each."""
    lines = function.lines
    starts = [n for n, x in enumerate(lines) if x.role is Role.LABEL and re.match(_BODY, x.code)]
    epilogues = sum(x.role is Role.LABEL and bool(re.match(_EPILOGUE, x.code)) for x in lines)
    found = {Metric.VECTORIZED: len(starts), Metric.EPILOGUES: epilogues}
    if not starts:
        # A later pass may have unrolled the vector loop, or merged its block into another.
        had_vectors = any(re.search(_VECTOR, text) for text in function.input)
        if not had_vectors and any(re.search(_VECTOR, line.code) for line in lines):
            return {}
        return found | {Metric.WIDTH: 1, Metric.SCALABLE: 0, Metric.INTERLEAVE: 1}
    rest = lines[starts[0] :]
    body = rest[: next((n for n, x in enumerate(rest) if re.match(_AFTER_BODY, x.code)), None)]
    # The number of lanes is an argument where the target chooses how many are active.
    for line in body:
        if evl := re.search(r"get\.vector\.length.*?, i32 (\d{1,5}), i1 (true)?", line.code):
            lanes = {Metric.WIDTH: int(evl[1]), Metric.SCALABLE: int(bool(evl[2]))}
            return found | lanes | {Metric.INTERLEAVE: 1}
    steps = (match[1] for line in body if (match := re.match(_STEP, line.code)))
    step = _constant(next(steps, ""), lines)
    # Interleaved accesses are wider than the loop, and partial reductions are narrower.
    plain = [line for line in body if not re.search(_OTHER_WIDTH, line.code)]
    types = Counter(m.groups() for line in plain if (m := re.search(_VECTOR, line.code)))
    widths = [(v, int(n)) for (v, n), _ in types.most_common() if not step or step % int(n) == 0]
    if not widths and not any(re.search(f"{_VECTOR}|vscale", line.code) for line in lines):
        widths = [("", 1)] if step else []  # It is only interleaved.
    if not widths:
        return found
    scalable, width = widths[0]
    found |= {Metric.WIDTH: width, Metric.SCALABLE: int(bool(scalable))}
    return found | ({Metric.INTERLEAVE: step // width} if step else {})


def worse_metrics(before: Mapping[Metric, int], after: Mapping[Metric, int]) -> Iterator[Finding]:
    loops = before.get(Metric.VECTORIZED, 0), after.get(Metric.VECTORIZED, 0)
    if loops[1] < loops[0]:
        yield Finding(Worse.NO_LONGER_VECTORIZED, numbers=loops)


def _constant(value: str, lines: Sequence[Line]) -> int | None:
    """A number, or how many times vscale a value is."""
    definitions = {x.code.partition(" = ")[0]: x.code for x in lines if " = " in x.code}
    factor = 1
    for _ in range(4):
        if value.isdigit():
            return factor * int(value[:9])
        if "@llvm.vscale" in (code := definitions.get(value, "")):
            return factor
        if not (times := re.search(r" = (mul|shl) (?:n[us]w )*i\d++ (\S+?), (\d{1,3})$", code)):
            break
        value = times[2]
        factor *= int(times[3]) if times[1] == "mul" else 1 << min(int(times[3]), 16)
    return None
