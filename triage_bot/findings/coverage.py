"""What an edit costs a test, and why the guard withholds an edit."""

from enum import Enum, auto


class Lost(Enum):
    """`line` and `run_line` are in the new file. `numbers` is the line in the old one."""

    TEST = auto()  # the file is deleted
    # lit no longer runs a file. For a change of lit's configuration, the second text is the path of
    # one such test, and `numbers` is how many there are.
    OUTSIDE_SUITE = auto()  # texts: ""
    EXCLUDED = auto()  # texts: the name of the file or of a folder, such as Inputs
    SUFFIX = auto()  # texts: the suffix
    UNSUPPORTED = auto()  # texts: when `config.unsupported` is set, or "" for always
    RUN_LINE = auto()  # texts: the removed command
    IGNORED = auto()  # texts: the new command, which passes when its FileCheck fails
    OPTION = auto()  # texts: the option that FileCheck is no longer given
    CONDITION = auto()  # texts: XFAIL, REQUIRES, UNSUPPORTED or END., and what is new after it
    FILTER = auto()  # UTC_ARGS now have the script check only some lines
    FUNCTION = auto()  # deleted from the input, with its checks
    ALL_CHECKS = auto()  # the function is still there, and has none
    CHECK = auto()  # texts: the directive; there was no output to judge by
    EMITTED = auto()  # texts: the directive, and the output's line that nothing checks now
    NEGATIVE = auto()  # texts: the -NOT's pattern
    RELAXED = auto()  # texts: the old directive, or "" for an added wildcard, and the new one
    INSTRUCTION = auto()  # texts: the line of an assembler test that has no check now


class NoChecks(Enum):
    """What is new and checks nothing. That may be meant, as in a test of a crash."""

    TEST = auto()
    FUNCTION = auto()


class Objection(Enum):
    """What only an author may change."""

    LIT_LINE = auto()  # texts: the RUN line or other directive of lit's, old or else new
    INPUT = auto()  # texts: the first line that differs
    CALLEE = auto()  # texts: a callee or other symbol, and the hand-written check that had it
    HEADER = auto()  # a hand-written test gains a script's header
    BINARY = auto()  # UTC_ARGS now name a binary
    ESCAPE = auto()  # a comment that reaches past its line: a lone CR, a NUL or a closing `\`
