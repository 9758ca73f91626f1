"""Why a function's assembly or PTX is unchecked."""

from enum import Enum, auto


class MachineCode(Enum):
    NO_OUTPUT = auto()  # there is no llc in a sandbox
    NOT_SPELLED_OUT = auto()  # no compiler ran, and the check lines leave something out
    UNKNOWN_TO_LLC = auto()  # texts: the version of the llc that stands in for the build's
    OTHER_ABI = auto()  # texts: that version, and a type or a routine
    OLD_LINES_FAIL = auto()  # texts: that version, under which the old check lines differ too
    WRONG_OR_NEW_ABI = auto()  # texts: that version. It goes with `wrong`
    TARGET = auto()  # texts: a triple whose code we cannot run
    MISSING_TOOL = auto()  # texts: the emulator or the linker
    VECTOR_LENGTH = auto()  # the code needs a length that the emulator does not offer

    CONVENTION = auto()  # texts: a calling convention, attribute or type that the driver lacks
    FUNCTION_ADDRESS = auto()
    CANNOT_RUN = auto()  # texts: the part of the assembly that `Abi.cannot_run` found
    TOO_LARGE = auto()

    NOT_BUILT = auto()  # texts: the step that failed (driver, assembler or linker)
    NOT_RUN = auto()  # the driver gave no readable results
    STOPPED = auto()  # texts: the sandbox's cap
    ILLEGAL_INSTRUCTION = auto()  # the CPU or the emulator lacks one
    MISEMULATED = auto()  # texts: an instruction that qemu gets wrong, in code that differs
    MISSING_SYMBOL = auto()  # texts: what the code calls or reads, and nothing defines
    UNKNOWN_PTX = auto()  # texts: an opcode or an operand

    # What a result assumes
    FROM_CHECKS = auto()  # texts: the version of the llc that stands in for the build's
    FLUSHED = auto()  # texts: the vector unit
    NO_NAN = auto()
