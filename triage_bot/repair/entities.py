"""Shrinks IR as text, by whole functions, globals and declarations, so it need not be valid."""

import time
from collections.abc import Callable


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
    entities: list[list[bytes]] = []
    in_function = False
    for line in text.splitlines():
        if not line.strip() or line.lstrip().startswith(b";"):
            continue
        if not in_function:
            entities.append([])
        entities[-1].append(line + b"\n")
        code = line.partition(b";")[0].strip()
        in_function = (in_function or code.startswith(b"define ")) and not (
            code == b"}" or (code.startswith(b"define ") and code.endswith(b"}"))
        )
    return [b"".join(lines) for lines in entities]
