"""What an edit did to a test's `expected-*` comments, or why there is none.

A diagnostic is quoted with its severity: `warning: unused variable`.
"""

from enum import Enum, auto


class Expects(Enum):
    """Each is the author's to decide. `line` is the diagnostic's, in the test as it was."""

    GONE = auto()  # texts: the diagnostic
    REWORDED = auto()  # texts: the old diagnostic and the new one
    MOVED = auto()  # texts: the diagnostic
    NEW = auto()  # texts: the diagnostic
    OTHERWISE = auto()  # only prefixes, counts or the like differ


class Unedited(Enum):
    """All but UNREAD have one text, the diagnostic."""

    UNREAD = auto()  # the tool's output lists no mismatch that we can read
    DOES_NOT_PARSE = auto()
    REJECTED = auto()  # MLIR gives an error for input that was valid
    NO_PLACE = auto()  # it is in another file, or has no line
    NO_COMMENT = auto()  # the comment that expects it is in another file, or spans lines
    CONFLICT = auto()  # RUN lines disagree on it, and have no prefixes of their own
