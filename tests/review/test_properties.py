"""Any consistent renaming is mechanical; a changed opcode, constant or data flow never is."""

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from tests.review.checks import review
from tests.review.programs import SPELLINGS, TEMPORARIES, behaviour, programs, renamed, spell
from triage_bot.records.triage import Verdict

seeded = settings(derandomize=True, deadline=None, max_examples=40, phases=[Phase.generate])
targets = pytest.mark.parametrize("target", SPELLINGS)


def mechanical(target, old, new):
    return review(target, spell(target, old), spell(target, new)).verdict is Verdict.MECHANICAL


@targets
@seeded
@given(data=st.data())
def test_renaming_temporaries_and_labels_is_mechanical(target, data):
    # A physical register that lives across a call is the callee's business too.
    program = data.draw(programs(calls=target == "nvptx64"))
    registers = dict(zip(TEMPORARIES, data.draw(st.permutations(TEMPORARIES)), strict=True))
    labels = dict(zip((1, 2), data.draw(st.permutations(range(1, 6))), strict=False))
    assert mechanical(target, program, renamed(program, registers, labels))


@targets
@seeded
@given(program=programs(), data=st.data())
def test_another_opcode_or_constant_is_never_mechanical(target, program, data):
    places = [i for i, op in enumerate(program) if op.name in ("set", "sub", "xor")]
    index = data.draw(st.sampled_from(places))
    op, changed = program[index], list(program)
    other = {"set": "set", "sub": "xor", "xor": "sub"}[op.name]
    changed[index] = op._replace(name=other, number=op.number + 10)
    assert not mechanical(target, program, changed)


@st.composite
def disturbed(draw, program):
    """Moves, operand changes and partial renamings: some harmless, most not."""
    program = list(program)
    for _ in range(draw(st.integers(1, 2))):
        i = draw(st.integers(0, len(program) - 2))
        op = program[i]
        x, y = draw(st.permutations(range(5)))[:2]
        match draw(st.sampled_from(["move", "move", "swap", "operand", "rename", "retarget"])):
            case "move":
                program[i : i + 2] = program[i : i + 2][:: -1 if i + 2 < len(program) else 1]
            case "swap":
                program[i] = op._replace(a=op.b, b=op.a)
            case "operand":
                program[i] = op._replace(**{draw(st.sampled_from(["to", "a", "b"])): x})
            case "rename":
                start, end = draw(st.sampled_from([(0, i), (i, None), (0, None)]))
                program[start:end] = renamed(program[start:end], {x: y, y: x})
            case "retarget" if op.name == "branch":
                program[i] = op._replace(number=3 - op.number)
    return program


@targets
@settings(seeded, max_examples=100)
@given(program=programs(), data=st.data())
def test_a_change_that_an_interpreter_can_see_is_never_mechanical(target, program, data):
    changed = data.draw(disturbed(program))
    clobbers = target != "nvptx64"
    if behaviour(program, clobbers) != behaviour(changed, clobbers):
        assert not mechanical(target, program, changed)


SSA = {
    "ir": ("[[{}:%.*]] = {} i32 {}, {}", "[[{}]]", "[[{}:%.*]]", "ret i32 {}", ["sub", "shl"]),
    "mir": (
        "[[{}:%[0-9]+]]:_(s32) = {} {}, {}",
        "[[{}]]",
        "[[{}]]",
        "$w0 = COPY {}",
        ["G_SUB", "G_SHL"],
    ),
}


@st.composite
def graphs(draw):
    """Each value's opcode, and its two operands: an earlier value, or argument -1 or -2."""
    size = draw(st.integers(1, 6))
    # The first operand is the value before, so that every value matters.
    return [(draw(st.integers(0, 1)), n - 1, draw(st.integers(-2, n - 1))) for n in range(size)]


def ssa(dialect, graph, names):
    line, use, argument, end, opcodes = SSA[dialect]

    seen = set()

    def operand(n):
        spelling = use if n >= 0 or n in seen else argument
        seen.add(n)
        return spelling.format(names[n] if n >= 0 else "XY"[n])

    lines = [
        line.format(names[n], opcodes[op], operand(a), operand(b))
        for n, (op, a, b) in enumerate(graph)
    ]
    return " | ".join([*lines, end.format(operand(len(graph) - 1))])


NAMES = [f"TMP{n}" for n in range(6)] + ["R", "SUM"]


@pytest.mark.parametrize("dialect", SSA)
@seeded
@given(graph=graphs(), names=st.permutations(NAMES))
def test_renaming_values_is_mechanical(dialect, graph, names):
    found = review(dialect, ssa(dialect, graph, NAMES), ssa(dialect, graph, names))
    assert found.verdict is Verdict.MECHANICAL


@pytest.mark.parametrize("dialect", SSA)
@seeded
@given(graph=graphs(), names=st.permutations(NAMES), data=st.data())
def test_another_graph_is_never_mechanical_under_any_names(dialect, graph, names, data):
    n = data.draw(st.integers(0, len(graph) - 1))
    op, a, b = graph[n]
    other = data.draw(st.integers(-2, n - 1))
    changed = list(graph)
    changed[n] = data.draw(st.sampled_from([(1 - op, a, b), (op, b, a), (op, a, other)]))
    assume(changed != graph)
    found = review(dialect, ssa(dialect, graph, NAMES), ssa(dialect, changed, names))
    assert found.verdict is not Verdict.MECHANICAL
