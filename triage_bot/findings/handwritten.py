"""What a hand edit did beyond names and numbers, or why there is none."""

from enum import Enum, auto


class Edited(Enum):
    """`line` is in the test as it was."""

    REWRITTEN = auto()  # texts: the old pattern and the new one
    DELETED = auto()  # texts: the pattern
    ADDED = auto()  # texts: the pattern
    MOVED = auto()  # texts: the pattern
    SPLIT = auto()  # texts: the shared prefix, and those that now have a check each
    UNSEEN_MOVE = auto()  # no regenerated test shows it; texts: the pattern
    OTHER_FILE = auto()  # texts: the file of checks; numbers: how many tests read it
    STALE_NOT = auto()  # texts: a -NOT's pattern, and how the output now spells its opcode


class Decided(Enum):
    """Why a hand edit may go into the default patch."""

    SEEN_ELSEWHERE = auto()  # texts: the path of a regenerated test with it; numbers: the line
    ACCEPTED = auto()  # with --accept; texts: the old words and the new


class NotEdited(Enum):
    """Where there is a `line`, `texts` starts with that line's pattern."""

    ELSEWHERE = auto()  # the failing checks are in no one file, or their input is not on record
    NOT_UNDERSTOOD = auto()  # the checks fail in FileCheck and pass in our model of it
    TOO_COMPLEX = auto()  # a pattern is too long or too slow, or a block has too many
    FORBIDDEN = auto()  # a -NOT matches
    NO_FIT = auto()
    AMBIGUOUS = auto()
    CALLEE = auto()  # texts: also the callee or other symbol; no line that has it fits
    GONE = auto()  # what the test is about has left the output; texts: all those patterns
    GENERATED = auto()  # the failing line is a script's
    BESIDE_CODE = auto()  # the check shares its line with code, so none can be added or deleted
    CONFLICT = auto()  # the edit fails `run_line`, which shares the checks
    BREAKS_READER = auto()  # texts: the file of checks, and another test that reads it
    UNLESS_ACCEPTED = auto()  # texts: each OLD=NEW with which the checks would pass
