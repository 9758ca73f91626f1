"""What a report shows of a failing test, where the report has no words for it."""

from enum import Enum, auto


class Shown(Enum):
    # Why it failed.
    PASSES_WITH_XFAIL = auto()
    KILLED = auto()  # numbers: the exit status, if it is known
    EXITED = auto()  # texts: the program, if it is known; numbers: its exit status
    PRINTED_NOTHING = auto()  # FileCheck's input was empty
    NEGATED_SUCCEEDED = auto()  # a command under `not`

    # Signs that more changed than register numbers.
    NEW_PREDICATE = auto()
    NEW_REGISTER_TYPE = auto()  # texts: the type

    ALREADY_FAILING = auto()  # by premerge's advisor
    GENERATED = auto()  # texts: the program that writes the test's checks
