"""One line of assembly, as something that a wave can execute."""

import re
from collections.abc import Callable
from functools import lru_cache

from triage_bot.semantics.backends.amdgpu.accesses import ACCESS, access
from triage_bot.semantics.backends.amdgpu.indexed import INDEXED, move
from triage_bot.semantics.backends.amdgpu.memory import Fault
from triage_bot.semantics.backends.amdgpu.modifiers import VectorOperands
from triage_bot.semantics.backends.amdgpu.operands import Type, integer
from triage_bot.semantics.backends.amdgpu.reader import EPILOG, Statement, read_statement
from triage_bot.semantics.backends.amdgpu.scalar import scalar_instruction
from triage_bot.semantics.backends.amdgpu.subtarget import Subtarget
from triage_bot.semantics.backends.amdgpu.vector import vector_steps
from triage_bot.semantics.backends.amdgpu.wave import (
    END,
    M0,
    RETURN,
    RETURN_ADDRESS,
    TO_EPILOG,
    VCC,
    Counter,
    Execute,
    Instruction,
    Wave,
)

# They bear on timing, hazards, or counters that no register depends on.
_WITHOUT_EFFECT = frozenset({
    "s_delay_alu", "s_clause", "s_wait_expcnt", "s_waitcnt_depctr", "s_nop", "s_wait_alu",
    "s_waitcnt_vscnt", "s_wait_storecnt", "v_nop", "s_wait_xcnt", "s_setprio", "s_inst_prefetch",
    "s_set_inst_prefetch_distance", "s_prefetch_data", "s_prefetch_inst",
    "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
})  # fmt: skip
_SETS_FLAT_SCRATCH = "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_"  # a lane's scratch always starts at 0
_BRANCHES: dict[str, Callable[[Wave], object]] = {
    "s_branch": lambda wave: True,
    "s_cbranch_scc0": lambda wave: not wave.scc,
    "s_cbranch_scc1": lambda wave: wave.scc,
    "s_cbranch_execnz": lambda wave: wave.exec,
    "s_cbranch_execz": lambda wave: not wave.exec,
    "s_cbranch_vccnz": lambda wave: wave.mask(VCC),
    "s_cbranch_vccz": lambda wave: not wave.mask(VCC),
}
_COUNT = re.compile(r"(\w+)\((\d{1,3})\)")  # vmcnt(0)
_COUNTERS = {
    "vmcnt": (Counter.VECTOR, Counter.SAMPLE, Counter.BVH),
    "lgkmcnt": (Counter.LDS, Counter.SCALAR),
    "expcnt": (),
    "kmcnt": (Counter.SCALAR,),
    "loadcnt": (Counter.VECTOR,),
    "dscnt": (Counter.LDS,),
    "samplecnt": (Counter.SAMPLE,),
    "bvhcnt": (Counter.BVH,),
    "storecnt": (),
}


@lru_cache(maxsize=1 << 14)
def decode(text: str, target: Subtarget, index_mode: str = "") -> Instruction:
    """`index_mode` is the operand that an `s_set_gpr_idx_on` before it has named."""
    if text == EPILOG:
        return Instruction(text, lambda wave: TO_EPILOG)
    if text in _WITHOUT_EFFECT or text.partition(" ")[0] in _WITHOUT_EFFECT:
        return Instruction(text, lambda wave: None)
    statements = [read_statement(half) for half in text.split(" :: ")]
    operands = [VectorOperands(statement, target) for statement in statements]
    try:
        if index_mode and text.startswith("v_"):
            execute = _indexed_move(statements[0], operands[0], index_mode)
        elif text.startswith("v_") and statements[0].opcode not in INDEXED:
            execute = _vector(statements, operands)
        else:
            (statement,) = statements
            execute = _other(statement, operands[0])
    except (ValueError, LookupError, TypeError) as error:  # operands of another shape
        raise statements[0].unknown() from error
    return Instruction(text, execute, frozenset().union(*(each.reads for each in operands)))


def _vector(statements: list[Statement], operands: list[VectorOperands]) -> Execute:
    steps = list(map(vector_steps, statements, operands))
    if len(steps) == 1:
        ((compute, write),) = steps
        return lambda wave: write(wave, compute(wave))

    def dual(wave: Wave) -> None:
        for (_, write), values in zip(steps, [compute(wave) for compute, _ in steps], strict=True):
            write(wave, values)

    return dual


def _indexed_move(statement: Statement, operands: VectorOperands, mode: str) -> Execute:
    if statement.opcode != "v_mov_b32_e32" or mode not in ("SRC0", "DST"):
        raise statement.unknown(f"gpr_idx({mode})")
    return move(statement, operands, lambda wave: (mode, wave.s[M0] & 0xFF))


def _other(statement: Statement, operands: VectorOperands) -> Execute:
    opcode = statement.opcode
    if opcode == "s_waitcnt" or opcode.startswith("s_wait_"):
        return _wait(statement)
    if opcode in ("s_setpc_b64", "s_set_pc_i64"):
        return _return(operands.scalar(statement.operands[0], Type("b", 64)))
    if opcode == "s_endpgm":
        return lambda wave: END
    if statement.text == "s_trap 2":
        return _trap
    if parts := ACCESS.fullmatch(opcode):
        return access(statement, parts, operands, operands.target)
    if opcode in _BRANCHES:
        (label,), taken = statement.operands, _BRANCHES[opcode]
        return lambda wave: label if taken(wave) else None
    if opcode in INDEXED:
        return INDEXED[opcode](statement, operands)
    if opcode == "s_set_gpr_idx_off" or statement.text.startswith(_SETS_FLAT_SCRATCH):
        return lambda wave: None
    if opcode == "s_set_gpr_idx_on":
        return decode(f"s_mov_b32 m0, {statement.operands[0]}", operands.target).execute
    if not opcode.startswith("s_"):
        raise statement.unknown()
    return scalar_instruction(statement, operands, operands.target)


def _trap(wave: Wave) -> None:
    raise Fault("s_trap")


def _return(address: Callable[[Wave], int]) -> Execute:
    def execute(wave: Wave) -> str:
        if address(wave) != RETURN_ADDRESS:
            raise Fault("a jump that is not to the return address")
        return RETURN

    return execute


def _wait(statement: Statement) -> Execute:
    if statement.opcode == "s_waitcnt":
        counts = [(name, int(left)) for name, left in _COUNT.findall(statement.text)]
        if len(counts) != statement.text.count(" "):
            raise statement.unknown()
    else:  # s_wait_loadcnt_dscnt 0x102 has a count in each byte
        names, left = statement.opcode.split("_")[2:], integer(*statement.operands)
        counts = [(name, left >> 8 * n & 0x3F) for n, name in enumerate(reversed(names))]
    waits = [(counter, left) for name, left in counts for counter in _COUNTERS[name]]

    def execute(wave: Wave) -> None:
        for counter, left in waits:
            wave.wait(counter, left)

    return execute
