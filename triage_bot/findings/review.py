"""What comparing a test's old code with its new code shows."""

from enum import Enum, auto


class Worse(Enum):
    """Signs that the new code is worse. Each makes a change `suspicious`.

    Numbers are a count before and a count after. The gravest kinds come first.
    """

    NOT_COMPARED = auto()  # comparing failed, so nothing is known
    CALLEE_REWRITTEN = auto()  # texts: the old callee and the new one
    CHECK_REWRITTEN = auto()  # texts: the old pattern and the new one; either may be ""
    SIGNING_LOST = auto()  # of the return address; texts: a line that is gone
    LANDING_PAD_LOST = auto()  # for indirect branches; texts: a line that is gone
    STACK_PROTECTOR_LOST = auto()  # texts: a line that is gone
    READ_BEFORE_WAIT = auto()  # texts: a line that reads a load's result before it is there
    INVALIDATE_LOST = auto()  # of a cache; this and the next four: texts: a line that is gone
    WRITE_BACK_LOST = auto()
    BARRIER_LOST = auto()
    WAIT_LOST = auto()  # around an atomic or a fence
    WAIT_STATES_LOST = auto()  # in a test of hazards
    NO_LONGER_VECTORIZED = auto()  # numbers count vector loops
    FAMILY_GONE = auto()  # from all of a RUN line's output; texts: the family, one of its lines
    JUMP_TABLE_LOST = auto()  # texts: a line that is gone
    INVALID_COSTS = auto()  # texts: the instruction
    ORDERING_LOST = auto()  # texts: the fence, `volatile` or memory ordering
    VZEROUPPER_LOST = auto()  # texts: a line that is gone
    CFI_LOST = auto()  # texts: a line that is gone
    LEFT_AS_INPUT = auto()  # numbers count instructions
    FOLD_LOST = auto()  # texts: an instruction of the input that is back; numbers as above
    LOWER_OCCUPANCY = auto()
    MORE_SPILLS = auto()  # markedly
    GROWS = auto()  # markedly; numbers count instructions
    FIRST_CALL = auto()
    FIRST_BRANCH = auto()
    FIRST_SPILL = auto()
    FIRST_SCRATCH = auto()
    FIRST_STACK_FRAME = auto()
    FIRST_ALLOCA = auto()
    FIRST_POISON = auto()  # a poison result, or `unreachable`


class Metric(Enum):
    """A number that changes in a function. The values are the names in JSON.

    Numbers are the value before and the value after.
    """

    OCCUPANCY = "occupancy"  # waves on one SIMD
    VGPRS = "vgprs"
    AGPRS = "agprs"
    SGPRS = "sgprs"
    SPILLS = "spills"  # stores that the printer marks so
    SCRATCH = "scratch"  # bytes for each lane
    LDS = "lds"  # bytes for each work-group
    VECTORIZED = "vectorized"  # how many loops
    WIDTH = "width"
    SCALABLE = "scalable"  # 1 if the width is a multiple of vscale
    INTERLEAVE = "interleave"
    EPILOGUES = "epilogues"  # how many are vectorized


class Evidence(Enum):
    """What backs a verdict of `changed` or `mechanical`."""

    COUNT = auto()  # texts: a family of instructions; numbers: how many before and after
    GROWS_MOST = auto()  # numbers: the function's instructions before and after
    COST = auto()  # texts: the instruction, its old cost and its new one
    COSTS_IN_ALL = auto()  # numbers: how many costs change
    SAME_COSTS = auto()  # lines of the cost model differ, but not their costs
    PROMISE = (
        auto()
    )  # texts: a flag or attribute, the opcode that gains it; numbers: on how many lines
    LINE = auto()  # texts: an old line and the new one; either may be ""
    MOVED = auto()  # texts: a line, and the one that it now comes before
    NOT_PROVED = auto()  # the same instructions, but not shown to be equivalent
    REWORDED = auto()  # a diagnostic is, at the same place and severity
    SAME_OUTPUT = auto()  # the two compilers' outputs are equivalent
    NEW_INPUT = auto()  # numbers: how many functions are new or have another input
    FAILS_WITH_BUILD = auto()  # so its output is not the code in the diff
    REORDERED = auto()
    RENAMED = auto()
    LITERALS = auto()  # only their spelling
    LAYOUT = auto()  # only declarations, comments or the layout of the checks


class Unread(Enum):
    """Why a changed test has no review."""

    PAST_LIMIT = auto()  # texts: the error, which names the limit
    OUT_OF_TIME = auto()
    FAILED = auto()  # a fault of ours
