"""The check prefixes that a shell command gives to FileCheck."""

import re

_FILECHECK = re.compile(r"\bFileCheck\b[^|;&]*+", re.IGNORECASE)
_PREFIX_OPTION = re.compile(r"""-check-prefix(?:es)?["']?[= ]\s*+["']?([\w,-]++)""")


def check_prefixes(command: str) -> tuple[str, ...]:
    """The prefixes that the FileCheck calls in a shell command read."""
    prefixes: list[str] = []
    for call in _FILECHECK.findall(command):
        named = [name for option in _PREFIX_OPTION.findall(call) for name in option.split(",")]
        prefixes += named or ["CHECK"]
    return tuple(dict.fromkeys(filter(None, prefixes)))
