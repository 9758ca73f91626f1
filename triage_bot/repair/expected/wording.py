"""The text of an expectation for a diagnostic, as near to the author's as it can be."""

import re
from difflib import SequenceMatcher

import regex

_WORD = re.compile(r"\{\{.{0,200}?\}\}|\w++|.")  # `{{.*}}`, `type`, `'`
# What a comment cannot hold, and a path, which is another on each machine
_UNFIT = re.compile(r"\{\{|\}\}|\*/|\\|(?<![\w.}])/[\w.-]++/")


def spelled(message: str) -> str:
    """As much of its start as an expectation can have."""
    return _UNFIT.split(message, maxsplit=1)[0].strip("{} ")


def reworded(old: str, message: str, is_regex: bool) -> str:
    """The part of the message that `old` stood for, with each `{{regex}}` that still fits."""
    if old in message:
        return old
    was, now = _WORD.findall(old), _WORD.findall(message)
    steps = SequenceMatcher(str.isspace, was, now, autojunk=False).get_opcodes()
    # An author who left out the message's start or end wants no more of it now.
    lost = {word for step in steps if step[0] != "equal" for word in was[step[1] : step[2]]}
    steps = [
        (step, a, b, c, d)
        for index, (step, a, b, c, d) in enumerate(steps)
        if step != "insert" or 0 < index < len(steps) - 1 or _any_word(lost, now[c:d])
    ]
    stretches = [("".join(was[a:b]), "".join(now[c:d])) for _, a, b, c, d in steps]
    if is_regex:
        kept = [_with_blocks(*stretch) for stretch in stretches]
        if not _UNFIT.search(re.sub(r"\{\{.*?\}\}", "x}", text := "".join(kept))):
            return text.strip()
    whole = "".join(new for _, new in stretches).strip()
    fits = whole in message and whole not in old and (_is_balanced(whole) or not _is_balanced(old))
    return spelled(whole if fits else message)


def _any_word(lost: set[str], words: list[str]) -> bool:
    """Whether a word has only changed its place."""
    return any(len(word) > 3 and word in lost for word in words)


def _is_balanced(text: str) -> bool:
    quotes = len(re.findall(r"(?<!\w)'|'(?!\w)", text))  # not those of `can't` and `1'000`
    return not quotes % 2 and text.count("(") == text.count(")")


def _with_blocks(old: str, new: str) -> str:
    blocks = re.findall(r"\{\{.{0,200}?\}\}", old)
    return next((text for text in (old, *blocks) if _matches(text, new)), new)


def _matches(text: str, message: str) -> bool:
    parts = re.split(r"\{\{(.{0,200}?)\}\}", text)
    pattern = "".join(f"({p})" if n % 2 else regex.escape(p) for n, p in enumerate(parts))
    try:
        return bool(regex.fullmatch(pattern, message, timeout=0.2))
    except (regex.error, TimeoutError):
        return False
