"""Why assembly or PTX is unchecked, each as a short phrase."""

from collections.abc import Iterable

from triage_bot.findings.finding import Finding
from triage_bot.findings.machine import MachineCode

_PHRASES = {
    MachineCode.NO_OUTPUT: "assembly needs a build, or an installed llc and the sandbox",
    MachineCode.NOT_SPELLED_OUT: "the checks do not spell out the code, so it needs a build",
    MachineCode.UNKNOWN_TO_LLC: "the installed llc {} does not know the RUN line's options",
    MachineCode.OTHER_ABI: "results differ, but the installed llc {} may have another ABI for `{}`",
    MachineCode.OLD_LINES_FAIL: "the old and the new code both differ from the IR: either the bug "
    "is older, or the installed llc {} has another ABI",
    MachineCode.WRONG_OR_NEW_ABI: "the installed llc {} compiled its caller, so a change of ABI "
    "would also show this way",
    MachineCode.FROM_CHECKS: "the code is its check lines, assembled and called by llc {}, and "
    "has that llc's ABI",
    MachineCode.TARGET: "code for `{}` cannot be run",
    MachineCode.MISSING_TOOL: "`{}` is not installed; see `triage-bot doctor`",
    MachineCode.VECTOR_LENGTH: "needs a vector length that the emulator lacks",
    MachineCode.CONVENTION: "cannot be run with `{}`",
    MachineCode.FUNCTION_ADDRESS: "uses the address of a function",
    MachineCode.CANNOT_RUN: "code with `{}` cannot be run",
    MachineCode.TOO_LARGE: "too large to run",
    MachineCode.NOT_BUILT: "the {} failed, so the code was not run",
    MachineCode.NOT_RUN: "the program that runs the code gave no results",
    MachineCode.STOPPED: "running the code passed the cap on {}",
    MachineCode.ILLEGAL_INSTRUCTION: "has an instruction that the CPU or emulator lacks",
    MachineCode.MISEMULATED: "results differ, but qemu is known to get `{}` wrong",
    MachineCode.MISSING_SYMBOL: "needs `{}` from a library",
    MachineCode.UNKNOWN_PTX: "the PTX interpreter does not know `{}`",
    MachineCode.FLUSHED: "a denormal float may count as zero, as it does in {}",
    MachineCode.NO_NAN: "no float is a NaN, since older Mips encodes them otherwise",
}


def sentences(findings: Iterable[Finding]) -> Iterable[str]:
    return (_PHRASES[MachineCode(each.kind)].format(*each.texts) for each in findings)
