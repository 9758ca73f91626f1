"""What a cause or a repeated edit is: the data behind its title."""

from enum import Enum, auto
from typing import NamedTuple

from triage_bot.findings.finding import Finding


class Title(Enum):
    """Where no comment says otherwise, the one text is a family of instructions."""

    RESPELT = auto()  # texts: the old opcode or words, and the new
    RETYPED = auto()  # texts: the family, one old opcode and its new one
    WORDS = auto()  # texts: the family, words that it loses, words that it gains; one may be ""
    REGISTER_CLASS = auto()  # texts: the family, one old operand and its new one
    MORE_OPERANDS = auto()
    FEWER_OPERANDS = auto()
    OTHER_OPERANDS = auto()
    REPLACED = auto()  # texts: what was there and what is, as opcodes or lines; one may be ""
    TRADED = auto()  # texts: a family that there is less of, and one that there is more of
    MORE = auto()
    FEWER = auto()
    COPIES = auto()  # there are more or fewer of them; no texts
    JUMP_TABLE_LOST = auto()
    NO_LONGER_EMITTED = auto()
    COST = auto()
    PRINTED = auto()  # a line that is no code changes; texts: its heading, or ""
    MORE_LINES = auto()  # texts: the first word of a line that is no instruction, or ""
    FEWER_LINES = auto()
    PADDING = auto()  # lines of this opcode come, go or change their counts
    DIAGNOSTIC_GONE = auto()  # texts: how its message starts
    DIAGNOSTIC_NEW = auto()  # likewise
    DIAGNOSTIC_MOVED = auto()  # likewise
    SEVERITY = auto()  # texts: how a diagnostic starts, its old severity and its new one
    REWORDED = auto()  # texts: words of a diagnostic, old and new
    COMMENT = auto()  # texts: the old words and the new

    # These have no texts.
    VARIABLES_RENAMED = auto()  # FileCheck's
    LABELS_RENAMED = auto()
    REGISTERS_RENAMED = auto()  # or values
    REORDERED = auto()
    DECLARATIONS = auto()  # or the printer's remarks
    LITERALS = auto()  # are spelled in another way
    MECHANICAL = auto()  # any of the six above
    BLOCKS = auto()  # come or go
    OTHER_PREFIX = auto()  # a function's hunk stands again in its checks for another RUN line
    SAME_INSTRUCTIONS = auto()  # but not shown to be equivalent
    BRITTLE = auto()  # hand-written checks that depend on names or order
    RELAXED = auto()  # the same code, under looser or fewer directives
    NEW_INPUT = auto()
    NOT_COMPARED = auto()
    OTHER_LINES = auto()  # no check of any RUN line changes
    ASSORTED = auto()  # tests that share nothing, and that no one edit explains
    ADDED_TEST = auto()
    DELETED_TEST = auto()
    MOVED_TEST = auto()  # and not changed

    # What a log alone shows.
    DRIFT = auto()  # texts: a value of model.Drift
    FORBIDDEN_TEXT = auto()  # a -NOT matches
    UNSEEN = auto()  # FileCheck fails, and the report does not show how


class Edit(NamedTuple):
    """A difference between old and new lines, in terms that other tests can share."""

    title: Finding
    removed: tuple[str, ...] = ()  # an example
    added: tuple[str, ...] = ()


class Repeated(NamedTuple):
    """An edit that stands in many places."""

    edit: Edit
    lines: int  # removed and added
    paths: tuple[str, ...]
    noise: bool  # names, comments or order only


class Message(NamedTuple):
    """What a crash or another failure that is no mismatch says."""

    failure: str  # a value of model.Failure
    words: str  # with `…` where the tests' messages differ


class Group(NamedTuple):
    """Tests with one cause."""

    cause: Edit | Message
    tests: tuple[str, ...]
    command: str | None = None  # the shortest that reproduces a message
    files: tuple[str, ...] = ()  # of the pull request, that may be behind it
