"""Lines of code, shortened for a reader."""

import re

from triage_bot.render.text import quoted

_VARIABLE = re.compile(r"(?<![#@!])%?\[\[(\w++)\]\]")  # but not #[[ATTR0]]


def plain(line: str) -> str:
    """A check's pattern as the code that it stands for: `[[SUM]]` is `%sum`."""
    return _VARIABLE.sub(lambda name: f"%{name[1].lower()}", line)


def narrowed(old: str, new: str, width: int) -> tuple[str, str]:
    """Both lines from shortly before where they part, so that cutting them hides nothing."""
    start = next(
        (n for n, (a, b) in enumerate(zip(old, new + "\0", strict=False)) if a != b), len(old)
    )
    start -= width // 3
    if start <= 0 or max(len(old), len(new)) <= width:
        return old, new
    start = old.rfind(" ", max(start - 20, 0), start) + 1 or start
    return f"…{old[start:]}", f"…{new[start:]}"


def arrow(old: str, new: str, width: int = 70) -> str:
    was, now = narrowed(old, new, width)
    return f"{quoted(was, width)} → {quoted(now, width)}"
