"""Terminal colour codes, as they survive in reports."""

import regex

# xunit drops ESC and keeps the rest; pastes show it as ^[, U+241B or U+FFFD.
_COLOUR = regex.compile(
    r"\x1b\[[\d;?]{0,20}[A-Za-z]|(?:\^\[|[\u241b\ufffd])?\[\d{1,2}(?:;\d{1,3}){0,5}m"
    r"(?! ?[\d.]{1,9}s\])"  # but not a duration: `[1m05s]`
)
_BARE_COLOUR = regex.compile(r"\[[\d;]{1,20}+m")


def strip_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text or _BARE_COLOUR.search(text) else text
