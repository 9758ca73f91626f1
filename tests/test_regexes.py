"""Before Python 3.11.5, `re` matches too much when a group is repeated possessively (gh-106052).

Debian 12 has 3.11.2. The atomic group `(?>(?:ab)*)` means the same as `(?:ab)*+`, and is safe.
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")  # `)*+`, `){1,9}+`


def test_no_pattern_for_re_repeats_a_group_possessively():
    found = []
    for package in ("triage_bot", "parsers", "storage"):
        for file in (ROOT / package).rglob("*.py"):
            lines = file.read_text().splitlines()
            if "import re" in lines or "import regex" not in lines:
                found += [f"{file}: {line}" for line in lines if POSSESSIVE_GROUP.search(line)]
    assert not found
