"""What the behaviour check finds: wrong code, and the reasons to leave a function unchecked."""

from enum import Enum, auto


class Semantic(Enum):
    # texts: the arguments, the expected result, the actual one, the target ("" for IR), and
    # "may" where the new code may also choose a result that agrees
    WRONG = auto()
    WRONG_BEFORE = auto()  # as WRONG; the old code fails on the same input

    # The RUN line
    TOOL = auto()  # texts: a tool whose output we cannot run
    PIPELINE = auto()  # other commands stand before or after the compiler
    NO_CODE = auto()  # it prints MIR, an analysis or diagnostics
    PASS = auto()  # texts: a pass that is not known to preserve behaviour
    OPTION = auto()  # texts: an option that changes what the IR means
    UNKNOWN_OPTION = auto()  # texts: an option. Results differ, and we do not know what it allows
    INTERNAL = auto()  # texts: an interprocedural pass, which may change an internal function

    # Finding the code
    NO_FUNCTION = auto()  # the changed checks belong to no function that the test defines
    NOT_IN_OUTPUT = auto()
    NO_OUTPUT = auto()  # no clang ran, and its check lines leave out what a function uses
    NO_OLD_CODE = auto()  # it would be the reference, and neither a build nor the checks give it
    PARTIAL_CHECKS = auto()  # the check lines do not spell out the whole function
    UNNAMED_ARGUMENTS = auto()  # the result depends on which argument or block a variable is
    SIGNATURE = auto()  # the new function's type is not the source's
    NO_LAYOUT = auto()  # texts: a triple whose data layout we do not know

    # Reading and running it
    UNREADABLE = auto()  # texts: the token at which reading stopped
    INVALID = auto()  # texts: the instruction, value or attribute that the verifier refuses
    UNSUPPORTED = auto()  # texts: an instruction, intrinsic, type, attribute or metadata
    UNDECLARED = auto()  # texts: a name without a definition
    MISMATCHED_CALL = auto()  # a call's type or calling convention is not its callee's
    TOO_LARGE = auto()
    OUT_OF_TIME = auto()
    INTERNAL_ERROR = auto()  # an exception of ours; the debug log has it

    # The runs decide nothing
    ORDERING = auto()  # atomics, fences or volatile accesses
    FEW_INPUTS = auto()  # the source is undefined or poison on nearly all inputs
    STEP_LIMIT = auto()
    BLOCK_NEVER_RAN = auto()  # texts: the first such block. numbers: how many there are
    NOT_AS_OLD_CODE = auto()  # results differ, and the old code is the reference
    ROUNDED_TWICE = auto()  # texts: an intrinsic. Results differ, as back ends have long had it
    GAINED_FLAG = auto()  # texts: a flag that lets later passes round otherwise, which no run shows
    SOURCE_MAY_CHOOSE = auto()  # results differ, but undef, freeze or fast-math may allow that
    LIBRARY_CALL = auto()  # texts: a library function. Results differ, and LLVM knows what it does
    ADDRESS = auto()  # results differ, but depend on where an object lies
    PROVENANCE = auto()  # only the object that a pointer is based on differs, as LLVM lets it
    UNCONFIRMED = auto()  # texts: an attribute or metadata that the new code adds
    ASSUMPTION = auto()  # texts: an attribute or metadata. Results differ, but it may allow that


class Assumed(Enum):
    """How the contract narrowed the inputs. texts: the flag, option or attribute that allows it."""

    SMALL_WHOLE_NUMBERS = auto()
    NO_SIGNALLING_NAN = auto()
    ATTRIBUTE = auto()
    REORDERED = auto()
    SAME_GLOBALS = auto()
    MEMORY_NEAR_POINTERS = auto()
    NO_SIGNED_ZEROS = auto()
    DEFAULT_ENVIRONMENT = auto()
    WHOLE_PAGES = auto()
    CALLEES_ONLY_READ = auto()
    TAGGED_CALLEE = auto()
    CALLEES_LEAVE_MEMORY = auto()
    PLAIN_BYTES = auto()
    WHOLE_UNITS = auto()
    SHORT_LOOPS = auto()
    # What check lines do not spell out was not run.
    HIDDEN_METADATA = auto()  # texts: its kind
    HIDDEN_ATTRIBUTES = auto()
