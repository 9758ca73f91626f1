"""Why a function's AMDGPU code is unchecked, and what its check assumed."""

from enum import Enum, auto


class GpuCode(Enum):
    UNKNOWN_INSTRUCTION = auto()  # texts: an opcode, an operand or a modifier
    APPROXIMATE = auto()  # texts: an opcode whose result the ISA only bounds
    UNKNOWN_PROCESSOR = auto()  # texts: its name
    CALL = auto()
    RUNTIME_DATA = auto()  # the code reads the dispatch packet, the queue or an implicit argument
    LDS_VARIABLE = auto()  # texts: its name. The code does not say where it lies
    KEPT_IN_FLOAT = auto()  # texts: half or bfloat. Results differ, and that may be why

    # How the contract narrowed the inputs
    ONE_LANE = auto()  # texts: what takes a value for uniform
    WORKGROUP_SIZE = auto()  # texts: the size
