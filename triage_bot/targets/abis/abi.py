"""What the behaviour check must know of a target to run its assembly as a Linux program."""

from collections.abc import Mapping
from typing import NamedTuple

# Linux's generic table. x86-64 has its own.
_GENERIC_SYSCALLS = {
    "write": 64,
    "pread": 67,
    "exit": 93,
    "setitimer": 103,
    "sigaltstack": 132,
    "sigaction": 134,
    "clone": 220,
    "wait4": 260,
}


class Registers(NamedTuple):
    """One class of registers. The templates address memory from `Abi.base`'s register."""

    load: str  # with {register} and {offset}
    store: str
    caller_saved: str  # names, with spaces between them
    callee_saved: str = ""
    # A mask of the ELF header's e_flags, and the value under which the ABI saves `callee_saved`.
    saved_if: tuple[int, int] = (0, 0)


class Vectors(NamedTuple):
    """Vector registers whose length the CPU chooses."""

    bits_per_vscale: int
    longest: int  # that qemu offers, in bits
    shortest_options: tuple[str, ...] = ()  # llc's, each with a number of bits
    longest_options: tuple[str, ...] = ()
    shortest_pattern: str = ""  # finds, in the assembly, a number of bits that the code relies on


class Abi(NamedTuple):
    name: str
    architectures: tuple[str, ...]  # as triples and -march spell them; qemu's spelling first
    cpu: str  # qemu's -cpu, with {bits} and {bytes} for the length of a vector register
    registers: tuple[Registers, ...]

    # Assembly. Statements are separated by newlines.
    start: str  # calls {main} from the program's entry point
    syscall: str  # a function of six arguments, the first of which is the call's number
    base: str  # puts {address} in a register that carries no argument and no result
    call: str  # calls the function at {target}; the return address waits at {link} meanwhile
    leave: str  # returns to the address at {link}
    prelude: str = ""  # turns on the extensions that the templates use

    syscalls: Mapping[str, int] = _GENERIC_SYSCALLS
    old_cpu: str = ""  # for a qemu that lacks `cpu`
    native: bool = False  # runs without qemu on a host of the same architecture
    extends_to: int = 64  # how many bits of a register `signext` and `zeroext` define
    bool_bits: int = 1  # how many bits of a plain i1 argument the caller defines
    vectors: Vectors | None = None
    assembler_features: str = ""  # since a function's attributes may go beyond the RUN line's
    library_features: str = ""  # enough to multiply, divide and compute with doubles
    traps: tuple[bytes, ...] = ()  # the illegal instructions that the compiler emits on purpose
    # Finds what would run without a fault, but not as meant: thread pointers, reused encodings.
    cannot_run: str = ""
    unusable_extensions: str = ""  # finds such extensions by name: the driver would use them too
    excess_precision: str = ""  # finds instructions that round differently from the IR's types
