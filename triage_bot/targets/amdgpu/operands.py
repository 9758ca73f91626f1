"""Which registers one AMDGPU instruction reads and writes, named or not.

The patterns are allow-lists. Any other instruction is taken to read and write each register that
it names, and to keep its place.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from triage_bot.targets.assembly import LOCAL_LABEL, labels_only
from triage_bot.targets.lines import Line, Role
from triage_bot.targets.steps import MEMORY, Exit, Step, ordered

# v1, s[4:5]; but not the symbol of `s1@rel32`
NUMBERED = r"(?<![\w.$@])([asv])(?:(\d{1,4})(?![\w@])|\[(\d{1,4}):(\d{1,4})\])"
_SPECIAL = r"\b(?:vcc(?:_lo|_hi)?|exec(?=_lo|_hi|\b)|m0|(?<=src_)scc)"
_LONGEST_RANGE = 32
VCC = ("vcc_lo", "vcc_hi")
WAIT = r"s_waitcnt(?:_vscnt)? |s_wait_\w*cnt "
LOAD = r"(?:global|flat|scratch|t?buffer|s|s_buffer)_load_|ds_(?:read|load)"
STORE = r"(?:global|flat|scratch|t?buffer)_store_|ds_(?:write|store)[2_]"

# These match a whole opcode, without its `_e32` or `_e64`.
_VECTOR = (
    r"v_(?:pk_)?(?:mov|cndmask|(?:add|sub|subrev)(?:[3cb]|brev)?|subbrev|mul|and|x?n?or3?|not|xad"
    r"|[la]sh[lr](?:rev)?|(?:min|max)\w{0,11}?|med3|bf[eim]|bfrev|perm|alignb(?:it|yte)|pack"
    r"|(?:fma|mad)(?:[am]k|c)?|mac|cmpx?|cvt|trunc|ceil|floor|rndne|fract|ldexp|frexp|div|rcp|rsq"
    r"|sqrt|exp|log|sin|cos|ffb[hl]|cl[sz]|ctz|m?bcnt|accvgpr|(?:read|readfirst|write)lane"
    r"|mfma|wmma|dot[248](?:c|acc)?)_\w++"
)
_TWO_RESULTS = r"v_(?:(?:add|sub|subrev|mad)_co|addc|subb|subbrev|div_scale|mad_[iu]64_[iu]32)\w*+"
# Before gfx9 these have a carry too: v_add_u32 v0, vcc, v1, v2
_MAY_CARRY = r"v_(?:add|sub|subrev)_[iu]32\w*+"
_SETS_SCC = (
    r"s_(?:(?:addk?|sub)(?:_co)?_[iu]32|(?:addc|subb|add_co_ci|sub_co_ci)_u32|(?:min|max)_[iu]32"
    r"|(?:and|or)(?:n2|_not1)?(?:_saveexec)?_b\d\d|xor_saveexec_b\d\d|lshl[1-4]_add_u32"
    r"|(?:xor|nand|nor|xnor|not|lsh[lr]|ashr|bfe|abs|wqm)_[biu]\d\d|bcnt[01]_\w++"
    r"|(?:cmpk?|bitcmp[01])_\w++)"
)
_KEEPS_SCC = (
    r"s_(?:movk?|mulk?|mul_hi|cselect|brev|sext|bfm|pack|ff1|flbit|ctz|cl[sz]|bitset[01]|add_nc"
    r"|sub_nc)_\w++|s_\w+_f(?:16|32)"
)
_READS_SCC = r"s_(?:addc|subb|add_co_ci|sub_co_ci|cselect)_\w++"

# Finds a write that also reads its register, or keeps a part of it.
_UPDATES = (
    r"^v_(?:pk_)?(?:f?mac|writelane|dot\d(?:c|acc)|ashr_pk|cvt_(?:pk_[fb]p?8|pk_?acc|sr|scale))"
    r"|^s_(?:addk|mulk|bitset|fmac)|^\S++ v\d++\.[lh]|^v_(?!pk_|fma_mix_|mad_mix_).*? op_sel:"
    r"|_mix(?:lo|hi)|_dpp|_d16|UNUSED_PRESERVE|byte_sel| tfe\b"
)


def registers(text: str) -> tuple[str, ...]:
    """One name for each 32 bits: `v[2:3]` gives v2 and v3."""
    names: list[str] = []
    for match in re.finditer(f"{NUMBERED}|{_SPECIAL}", text):
        kind, single, first, last = match.groups()
        if kind:
            numbers = range(int(single or first), int(single or last) + 1)
            names += (f"{kind}{number}" for number in numbers[:_LONGEST_RANGE])
        else:
            names += VCC if match[0] == "vcc" else [match[0]]
    return tuple(names)


def is_vector(name: str) -> bool:
    return name[0] in "va" and name[1:].isdigit()


def is_numbered(name: str) -> bool:
    return name[0] in "vas" and name[1:].isdigit()


def is_known(line: Line) -> bool:
    """Whether its results are told from its operands."""
    return _effects(line.code) is not None


def step(line: Line) -> Step:
    if line.role is Role.LABEL:
        return labels_only(line)
    code = line.code
    template = re.sub(LOCAL_LABEL, "\0", re.sub(NUMBERED, _width, code))
    if effects := _effects(code):
        return Step(template, *effects)
    named, labels = registers(code), re.findall(LOCAL_LABEL, code)
    if re.match(r"s_endpgm|s_set_?pc_[bi]64 s\[30:31\]$|; return to shader", code):
        return ordered(code, named, ())._replace(exit=Exit.RETURN)
    if line.opcode.startswith(("s_branch", "s_cbranch_")):
        tested = "scc" if "scc" in line.opcode else "exec" if "exec" in line.opcode else "vcc"
        reads = () if line.opcode == "s_branch" else VCC if tested == "vcc" else (tested,)
        return ordered(template, (*named, *labels, *reads), ())._replace(exit=Exit.BRANCH)
    if re.match(r"s_(?:swap_?pc|set_?pc|add_pc|call|trap|rfe)", code):
        exit = Exit.CALL if code.startswith("s_swap") else Exit.UNKNOWN
        return ordered(template, (*named, *labels, "exec"), named[:2])._replace(exit=exit)
    written = [*named, *["mode"] * bool(re.match(r"s_(?:setreg|\w+_mode)", code))]
    written += ["exec"] * bool(re.match(r"v_cmpx|s_\w+_(?:save|wr)exec", code))
    unnamed = ("exec", "m0") if named else ()
    return ordered(template, (*named, *labels, *unnamed), written)


def _width(match: re.Match[str]) -> str:
    kind, single, first, last = match.groups()
    return f"{kind}\0{1 if single else int(last) - int(first) + 1}"


_Effects = tuple[tuple[str, ...], tuple[str, ...]]  # reads and writes


@lru_cache(maxsize=1 << 15)
def _effects(code: str) -> _Effects | None:
    if " :: " in code:  # Dual issue: both halves read before either writes.
        x, y = (_one(half.replace("v_dual_", "v_")) for half in code.split(" :: ", 1))
        return (x[0] + y[0], x[1] + y[1]) if x and y else None
    if re.match(WAIT, code):
        return (MEMORY,), (MEMORY,)
    # The comments that tests use as inline assembly
    if asm := re.fullmatch(rf"; (def|use) {NUMBERED}", code):
        named = registers(code)
        return ((MEMORY,), (*named, MEMORY)) if asm[1] == "def" else ((*named, MEMORY), (MEMORY,))
    return _one(code)


def _one(code: str) -> _Effects | None:
    opcode, _, rest = code.partition(" ")
    opcode, operands = re.sub(r"_e(?:32|64)", "", opcode), rest.split(", ")
    if re.search(rf"{LOCAL_LABEL}|src_(?:vccz|execz)| lds\b|_lds|_addtid|_async|_block", code):
        return None
    if re.match(STORE, code):
        return (*registers(rest), "exec", "m0", MEMORY), (MEMORY,)
    count, reads, writes = 1, list[str](), list[str]()
    if re.match(LOAD, code):
        reads = [MEMORY] if opcode[:2] == "s_" else ["exec", "m0", MEMORY]
    elif re.fullmatch(_VECTOR, opcode):
        carries = re.fullmatch(_MAY_CARRY, opcode) and len(operands) == 4
        count += bool(carries or re.fullmatch(_TWO_RESULTS, opcode))
        reads = ["exec"]
        if "div_fmas" in opcode or ("cndmask" in opcode and len(operands) == 3):
            reads += VCC
        if opcode.startswith("v_cmpx"):  # Since gfx10 it writes exec alone.
            count, writes = len(operands) - 2, ["exec"]
    elif re.fullmatch(_SETS_SCC, opcode):
        count, writes = int("cmp" not in opcode), ["scc"]
        if "saveexec" in opcode:
            reads, writes = ["exec"], ["scc", "exec"]
    elif not re.fullmatch(_KEEPS_SCC, opcode):
        return None
    # Such as flat_scratch_lo, which is not followed
    if any(not registers(operand) and operand != "null" for operand in operands[:count]):
        return None
    results = _all(operands[:count])
    reads += ["scc"] * bool(re.fullmatch(_READS_SCC, opcode))
    reads += ["mode"] * bool(re.search(r"_b?f(?:16|32|64)", opcode))
    if re.search(_UPDATES, code) or operands[0] in ("exec_lo", "exec_hi"):
        reads += results
    return (*_all(operands[count:]), *reads), (*results, *writes)


def _all(operands: Iterable[str]) -> list[str]:
    return [name for operand in operands for name in registers(operand)]
