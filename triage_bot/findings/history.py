"""What history shows of a test. A time is text in UTC, and a commit is its full hash."""

from enum import Enum, auto


class Seen(Enum):
    FAILS_ON_BRANCH = auto()  # texts: the branch, its commit, the time of that run
    PASSED_ON_BRANCH = auto()  # texts: the same
    # A break that only pull requests show. texts: the branch, the first and the last time of
    # their bases; numbers: how many others fail, then the latest few of them
    FAILS_IN_OTHERS = auto()
    FAILED_AND_PASSED = auto()  # texts: the commit, the day
    COMES_AND_GOES = auto()  # numbers: how many pull requests failed, then the latest few

    # What may make a test slow. numbers: how many; texts: the imported module that has them, if any
    MANY_RUN_LINES = auto()
    MANY_DAG_CHECKS = auto()
    MANY_WILDCARDS = auto()
    MANY_LINES = auto()
