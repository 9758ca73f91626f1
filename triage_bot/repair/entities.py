"""Shrinks IR as text, by whole functions, globals and declarations, so it need not be valid."""

import time
from collections.abc import Callable

from triage_bot.filecheck.functions import Line, definitions


def fewest_entities(text: bytes, interesting: Callable[[bytes], bool], deadline: float) -> bytes:
    """Drops halves, then quarters and so on. Empty if nothing could be dropped."""
    kept = entities = _entities(text)
    step = len(kept)
    while step > 1:
        step = (step + 1) // 2
        # From the end, where a test's later functions use what stands above them.
        for start in reversed(range(0, len(kept), step)):
            rest = kept[:start] + kept[start + step :]
            if rest and time.monotonic() < deadline and interesting(b"".join(rest)):
                kept = rest
    return b"".join(kept) if len(kept) < len(entities) else b""


def _entities(text: bytes) -> list[bytes]:
    """Without comment lines: each function with its body, and each other line alone."""
    lines = enumerate(text.decode(errors="surrogateescape").split("\n"), 1)
    code = (Line(n, line) for n, line in lines if line.strip()[:1] not in ("", ";"))
    texts = ("".join(f"{line.text}\n" for line in own) for _, own in definitions(code))
    return [each.encode(errors="surrogateescape") for each in texts]
