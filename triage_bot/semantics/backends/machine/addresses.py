"""Where things lie in the program's memory. The test's own data lies in `world.ARENA`."""

IMAGE = 0x0800_0000  # the ELF headers

# Each symbol that nothing defines gets an address here, where nothing is mapped. The address of
# a fault then says which symbol the code needed. Mips's jumps stay within 256 MiB, and the code
# lies just after the arena.
MISSING = 0x1400_0000
MISSING_STRIDE = 4096  # SystemZ reports only the page of a fault

# What the driver exchanges with the script. The small parts are offsets, for the assembly.
EXCHANGE = 0x0C00_0000
GARBAGE = 0  # random bytes for registers that hold nothing
TIMER = 960  # a struct itimerval
LABEL = 992  # a line for qemu's log, which says whose call follows
TARGET = 1008  # the function to call
LINK = 1016
SAVED = 1024  # the driver's callee-saved registers, during the call
RETURNED = 1536  # what the function left in them
REGISTERS_SIZE = 512
SP_BEFORE, SP_AFTER = 496, 504  # from RETURNED
CANARY = EXCHANGE + 2048  # the stack protector's
LIBM = EXCHANGE + 4096  # see libm.py
MARKS = EXCHANGE + 16384  # a byte for each block, where the code notes that it ran

VALUE_SIZE = 0x1_0000  # at most: of all arguments, or of a result
STUB_SIZE = 0x2000  # the same for a call to a stub
MAX_MARKS = EXCHANGE + VALUE_SIZE - MARKS
ARGUMENTS = EXCHANGE + VALUE_SIZE
RESULT = ARGUMENTS + VALUE_SIZE
# These two start with their own length so far, in a slot of its own.
REPLIES = RESULT + VALUE_SIZE  # what the stubs are to return
CALLS = REPLIES + 128 * STUB_SIZE  # their arguments; last, so that too many calls fault
EXCHANGE_SIZE = CALLS + 128 * STUB_SIZE - EXCHANGE

SLOT = 16  # every value starts at a multiple of this
