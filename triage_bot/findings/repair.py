"""What running, regenerating and verifying a test found."""

from enum import Enum, auto


class Repair(Enum):
    # Running it
    OUT_OF_TIME = auto()
    ERROR = auto()  # texts: a TriageError, such as for a file that cannot be read
    NO_SETUP = auto()  # texts: the SetupError
    STOPPED = auto()  # texts: the Cap
    BROKE_OFF = auto()  # the test ended lit itself
    NOT_RUN = auto()  # texts: lit's result code, and its first line of output if it has one
    PASSES_UNCHANGED = auto()
    PASSED_LATER = auto()  # it failed, no edit was made, and then it passed
    # These three have texts: the Failure and its message, or "mismatch" with what was expected and
    # what was found. For a mismatch they have a line.
    FAILS_OTHERWISE = auto()  # not in the way that the report says
    ALSO_FAILS = auto()  # in a way that new checks cannot mend
    STILL_FAILS = auto()  # after the edit
    STAGE_FAILED = auto()  # a fault of ours. texts: the stage's name

    # The base build. These explain a test's origin.
    PASSES_AT_BASE = auto()
    FAILS_AT_BASE = auto()  # texts and line as for STILL_FAILS
    FAILS_OTHERWISE_AT_BASE = auto()  # likewise

    # The update scripts
    UNKNOWN_SCRIPT = auto()  # texts: what the header names
    NO_SCRIPT_SERVES = auto()  # a test without checks
    NAMES_A_BINARY = auto()
    NO_SCRIPT = auto()  # texts: its path
    NO_TOOL = auto()  # texts: its name
    # From here on, the first text is the script's name.
    SCRIPT_FAILED = auto()  # texts: then its own words, or its tool's, if there are any
    SCRIPT_COMMAND_FAILED = auto()  # texts: then the command. numbers: its status
    SCRIPT_TIMED_OUT = auto()  # numbers: seconds
    SCRIPT_SKIPS = auto()  # a run_line that fails. texts: then the script's words for its kind
    SCRIPT_WARNS = auto()  # texts: then the warning
    SCRIPT_CHANGES_NOTHING = auto()
    WRITES_NO_CHECKS = auto()
    ALSO_BY_HAND = auto()  # lines that the script leaves alone were edited too

    # What else the reader should know of a fix
    ADDED_PREFIXES = auto()  # texts: the prefixes
    RESTORES_COMMITTED = auto()
    JUDGED_AGAINST_COMMITTED = auto()

    # A CI job's patch
    CI_STATE = auto()  # texts: the FixState that it reports
    CI_REFUSED = auto()  # the findings after it say why
    CI_NO_CHECKS = auto()
    CI_NOT_A_DIFF = auto()
    CI_OTHER_FILE = auto()
    CI_NOT_ONLY_TEXT = auto()
    CI_DOES_NOT_APPLY = auto()
    CI_CHANGES_NOTHING = auto()
    PATCH_TOO_LARGE = auto()  # numbers: the limit in MiB
