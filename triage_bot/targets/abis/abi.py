"""What the behaviour check must know of a processor to run its assembly as a Linux program."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple


class Syscalls(NamedTuple):
    """Their numbers. The defaults are those of Linux's generic table."""

    write: int = 64
    preadv: int = 69
    exit: int = 93
    waitid: int = 95
    setitimer: int = 103
    sigaltstack: int = 132
    rt_sigaction: int = 134
    fork: int = 220  # or clone, where there is no fork


class Signals(NamedTuple):
    """Linux's numbers and structs, as IR. All processors but Mips have the same."""

    numbers: Mapping[str, int] = {
        "SIGILL": 4, "SIGTRAP": 5, "SIGBUS": 7, "SIGFPE": 8, "SIGSEGV": 11, "SIGVTALRM": 26,
    }  # fmt: skip
    # The flags are SA_SIGINFO | SA_ONSTACK | SA_RESTORER.
    sigaction: str = "{ ptr, $word, ptr, i64 } { ptr $handler, $word u0x0C000004, ptr null, i64 0 }"
    stack_t: str = "{ ptr, i32, $word } { ptr $stack, i32 0, $word $size }"
    sigset_size: int = 8
    pc_at: int = 0  # in ucontext_t, where si_addr is null after a jump to nothing


class Registers(NamedTuple):
    """One class of registers. The templates address memory from `Abi.base`'s register."""

    load: str  # with {register} and {offset}; or {address}, where there is no such register
    store: str
    caller_saved: str  # names, with spaces between them
    callee_saved: str = ""
    size: int = 8  # of a callee-saved one, in bytes
    # A mask of the ELF header's e_flags, and the value under which the ABI saves `callee_saved`.
    saved_if: tuple[int, int] = (0, 0)


def names(prefix: str, *numbers: int) -> str:
    """`names("x", 1, 2)` is "x1 x2"."""
    return " ".join(f"{prefix}{number}" for number in numbers)


class Vectors(NamedTuple):
    """Vector registers whose length the CPU chooses."""

    bits_per_vscale: int
    longest: int  # that qemu offers, in bits
    shortest_options: tuple[str, ...] = ()  # llc's, each with a number of bits
    longest_options: tuple[str, ...] = ()
    shortest_pattern: str = ""  # finds, in the assembly, a number of bits that the code relies on


class Abi(NamedTuple):
    name: str
    architectures: str  # matches the first part of a triple, or -march's value
    qemu: str  # what follows `qemu-`, which is also a triple's name for the architecture
    cpu: str  # qemu's -cpu, with {bits} and {bytes} for the length of a vector register
    bits: int  # of a pointer, and of an integer register
    registers: tuple[Registers, ...]

    # Assembly. Statements are separated by newlines.
    start: str  # calls {main} from the program's entry point
    syscall: str  # a function of six words, the last of which is the call's number
    base: str  # puts {address} in a register that carries no argument and no result
    call: str  # calls the function at {target}; the return address waits at {link} meanwhile
    leave: str  # returns to the address at {link}
    store_sp: str  # at {offset}. Empty where a callee may pop its arguments
    ret: str = "ret"
    prelude: str = ""  # turns on the extensions that the templates use
    postlude: str = ""  # turns them off, where the driver's own code would be affected
    # Sets the byte at {address} and changes nothing else. With none, qemu's log tells what ran.
    mark: str = ""
    function_start: str = ""  # directives that check lines leave out, and that change the code

    byte_order: Literal["little", "big"] = "little"
    only_with: str = ""  # a regex for the triple and llc's options. The first `Abi` to match wins
    other_abis: str = ""  # a regex for the same text: ABIs that these templates do not fit
    other_conventions: tuple[str, ...] = ()  # their argument registers clash with the templates'
    syscalls: Syscalls = Syscalls()
    signals: Signals = Signals()
    old_cpu: str = ""  # for a qemu that lacks `cpu`
    host: str = ""  # one that may run the code without qemu, as `uname -m` names it

    extends_to: int = 64  # how many bits of a register `signext` and `zeroext` define
    unsigned_int: str = "signext"  # how a routine extends such a result
    bool_bits: int = 1  # how many bits of a plain i1 argument the caller defines
    half_as_integer: bool = False  # in calls of the routines that convert half and bfloat
    aeabi: bool = False  # the code calls the routines of ARM's run-time ABI
    fp128_suffix: str = "l"  # of libm's functions, as in `sqrtl`
    vectors: Vectors | None = None

    # A function's {features} may go beyond the RUN line's, and the assembler must know them.
    assembler_features: str = ""
    respell: Callable[[str], str] = str  # rewrites what llc prints but cannot assemble
    sed: str = ""  # a script that turns the test's and the driver's code into what lld can link
    linker_options: str = ""
    elf_flags: int = 0  # added to the program's e_flags

    traps: tuple[bytes, ...] = ()  # the illegal instructions that the compiler emits on purpose
    # Finds what would run without a fault, but not as meant: thread pointers, reused encodings.
    cannot_run: str = ""
    # Finds instructions that qemu gets wrong, so that a difference proves nothing.
    misemulated: str = ""
    unusable_extensions: str = ""  # finds such extensions by name: the driver would use them too
