"""Small random programs, their spelling for each target, and an interpreter to compare them by.

The interpreter shares nothing with the prover: it runs a program on hashes and records what the
outside world sees.
"""

from typing import NamedTuple

from hypothesis import strategies as st

RESULT, ARGUMENT = 0, 1  # the convention; both are live on entry and at a call
TEMPORARIES = (2, 3, 4)
LABELS = (1, 2)


class Op(NamedTuple):
    name: str
    to: int = 0  # the register written; for a store, the one stored
    a: int = 0
    b: int = 0
    number: int = 0  # a constant or a label


def _physical(registers, **spellings):
    def spell(op):
        to, a, b = (registers[register] for register in (op.to, op.a, op.b))
        return spellings[op.name].format(to=to, a=a, b=b, n=op.number)

    return spell


SPELLINGS = {
    "riscv64": _physical(
        ["a0", "a1", "t0", "t1", "t2"],
        set="li {to}, {n}", sub="sub {to}, {a}, {b}", xor="xor {to}, {a}, {b}",
        merge="th.mveqz {to}, {a}, {b}", load="ld {to}, 0({a})", store="sd {to}, 0({a})",
        call="call callee", branch="bnez {a}, .LBB0_{n}", label=".LBB0_{n}:", ret="ret",
    ),
    "loongarch64": _physical(
        ["$a0", "$a1", "$t0", "$t1", "$t2"],
        set="ori {to}, $zero, {n}", sub="sub.d {to}, {a}, {b}", xor="xor {to}, {a}, {b}",
        merge="bstrins.d {to}, {a}, 7, 0 | bstrins.d {to}, {b}, 15, 8",
        load="ld.d {to}, {a}, 0", store="st.d {to}, {a}, 0",
        call="bl callee", branch="bnez {a}, .LBB0_{n}", label=".LBB0_{n}:", ret="ret",
    ),
    "aarch64": _physical(
        ["x0", "x1", "x9", "x10", "x11"],
        set="mov {to}, #{n}", sub="sub {to}, {a}, {b}", xor="eor {to}, {a}, {b}",
        merge="bfi {to}, {a}, #8, #8 | bfxil {to}, {b}, #0, #8",
        load="ldr {to}, [{a}]", store="str {to}, [{a}]",
        call="bl callee", branch="cbnz {a}, .LBB0_{n}", label=".LBB0_{n}:", ret="ret",
    ),
    "x86_64": _physical(
        ["%rax", "%rdi", "%r10", "%r11", "%rcx"],
        set="movq ${n}, {to}", sub="leaq ({a},{b},2), {to}", xor="leaq ({a},{b},4), {to}",
        merge="subq {a}, {to} | addq {b}, {to}", load="movq ({a}), {to}", store="movq {to}, ({a})",
        call="callq callee", branch="testq {a}, {a} | jne .LBB0_{n}", label=".LBB0_{n}:",
        ret="retq",
    ),
    "amdgcn": _physical(
        ["v0", "v1", "v2", "v3", "v4"],
        set="v_mov_b32_e32 {to}, {n}", sub="v_sub_u32_e32 {to}, {a}, {b}",
        xor="v_xor_b32_e32 {to}, {a}, {b}", merge="v_fmac_f32_e32 {to}, {a}, {b}",
        load="ds_read_b32 {to}, {a} | s_waitcnt lgkmcnt(0)", store="ds_write_b32 {a}, {to}",
        call="s_swappc_b64 s[30:31], s[4:5]", label=".LBB0_{n}:", ret="s_setpc_b64 s[30:31]",
        branch="v_cmp_ne_u32_e32 vcc, 0, {a} | s_cbranch_vccnz .LBB0_{n}",
    ),
    "nvptx64": _physical(
        ["%rd1", "%rd2", "%rd3", "%rd4", "%rd5"],
        set="mov.b64 {to}, {n};", sub="sub.s64 {to}, {a}, {b};", xor="xor.b64 {to}, {a}, {b};",
        merge="mad.lo.s64 {to}, {a}, {b}, {to};",
        load="ld.global.b64 {to}, [{a}];", store="st.global.b64 [{a}], {to};",
        call="st.param.b64 [param0], %rd1; | st.param.b64 [param1], %rd2;"
        " | call.uni (retval0), callee, (param0, param1); | ld.param.b64 %rd1, [retval0];",
        branch="setp.ne.b64 %p1, {a}, 0; | @%p1 bra $L__BB0_{n};", label="$L__BB0_{n}:",
        ret="st.param.b64 [func_retval0], %rd1; | ret;",
    ),
}  # fmt: skip
_PTX_ENTRY = "ld.param.b64 %rd1, [f_param_0]; | ld.param.b64 %rd2, [f_param_1]; | "


def spell(target, program):
    return _PTX_ENTRY * (target == "nvptx64") + " | ".join(map(SPELLINGS[target], program))


@st.composite
def programs(draw, registers=(RESULT, ARGUMENT, *TEMPORARIES), calls=True):
    """Every temporary is set first, and stored last."""
    register = st.sampled_from(registers)
    names = ["set", "sub", "xor", "merge", "load", "store", "branch"] + ["call"] * calls
    op = st.builds(
        Op, st.sampled_from(names), register, register, register, st.sampled_from(LABELS)
    )
    body = draw(st.lists(op, max_size=8))
    for label in LABELS:
        body.insert(draw(st.integers(0, len(body))), Op("label", number=label))
    start = [Op("set", to, number=to) for to in registers if to in TEMPORARIES]
    end = [Op("store", to, ARGUMENT) for to in registers if to in TEMPORARIES]
    return [*start, *body, *end, Op("ret")]


def renamed(program, registers, labels=None):
    def rename(op):
        to, a, b = (registers.get(register, register) for register in (op.to, op.a, op.b))
        is_label = labels and op.name in ("label", "branch")
        return Op(op.name, to, a, b, labels[op.number] if is_label else op.number)

    return [rename(op) for op in program]


def behaviour(program, clobbers=True):
    """What callers, callees and memory see, over enough inputs to take each branch both ways."""
    return [_run(program, seed, clobbers) for seed in range(12)]


def _run(program, seed, clobbers):
    values = {RESULT: hash((seed, 1)), ARGUMENT: hash((seed, 2))}
    seen, index, jumps = [], 0, 0
    while True:
        op = program[index]
        index += 1
        to, a, b = (values.get(register, 0) for register in (op.to, op.a, op.b))
        if op.name == "set":
            values[op.to] = op.number
        elif op.name in ("sub", "xor", "merge"):
            values[op.to] = hash((ord(op.name[0]), a, b, to if op.name == "merge" else 0))
        elif op.name == "load":
            values[op.to] = hash((a, len(seen)))
        elif op.name == "store":
            seen.append((to, a))
        elif op.name == "call":
            seen.append((values[RESULT], values[ARGUMENT]))
            if clobbers:  # Which a callee happens to spare is for it to say, by name.
                values = {r: hash((r, value)) for r, value in values.items()}
            values[RESULT] = hash(seen[-1])
        elif op.name == "branch" and hash((a, seed, jumps)) >> 8 & 1 and (jumps := jumps + 1) < 4:
            index = next(
                i for i, o in enumerate(program) if (o.name, o.number) == ("label", op.number)
            )
        elif op.name == "ret":
            return seen, values[RESULT]
