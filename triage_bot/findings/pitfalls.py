"""Traps in a test's checks that explain a failure or a regeneration."""

from enum import Enum, auto


class Pitfall(Enum):
    # In `function`. texts: the prefixes; numbers: the RUN lines that share them and disagree
    PREFIX_CONFLICT = auto()
    ADDED_WILDCARD = auto()  # texts: the prefix whose new check matches anything
    ACCIDENTAL_CAPTURE = auto()  # texts: the `[[name:...]]` that was meant as text, and the name
