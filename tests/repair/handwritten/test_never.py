"""Each "never" that docs/checks.md says of hand edits, on random code with random changes."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.repair.handwritten.edits import RUN, checks, output
from triage_bot.filecheck.guard import objections
from triage_bot.filecheck.matching import Input, first_failure
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.coverage import Lost
from triage_bot.repair.handwritten.edit import edit_checks

CALLS = [
    "bl {}", "b {}", "blx {}", "callq {}@PLT", "jmp {} # TAILCALL", "jne {}", "call {}", "tail {}",
    "jal ra, {}", "brasl %r14, {}@PLT", "pcaddu18i $ra, %call36({})", "call.uni (retval0), {}, (param0);",
    "call $push0=, {}, $pop1", "%r = call i32 @{}(i32 %x)", "invoke void @{}()", "BL &{}, implicit $sp",
    "func.call @{}(%0) : (i32) -> ()", "s_add_u32 s4, s4, {}@rel32@lo+4", "10: 94000000 bl 0x20 <{}>",
    "{},", "R_X86_64_PLT32 {}-0x4", "0x4 R_RISCV_CALL_PLT {} 0x0", "ARM64_RELOC_BRANCH26 {}", 'bl "#{}"',
    "fixup A - offset: 0, value: {}, kind: fixup_call", "callq *{}(%rip)", "c.jal {}", "call #{}",
    "BL <mcsymbol {}>", "OpFunctionCall %2 %{}", 'emitc.call_opaque "{}"(%0)', "callq _{}",
]  # fmt: skip
CALLEES = [("f1", "f2"), ("__atomic_load_4", "__atomic_load_8"), ("foo.1", "foo.2"), ("sin", "cos"), ("x8", "x9")]  # fmt: skip
OPCODES = ["add", "sub", "ld.b32", "st.b32", "cmp.ult", "cmp.ugt", "spill"]
INSTRUCTIONS = st.builds(
    "{} %r{}, {}, {}".format,
    st.sampled_from(OPCODES),
    st.integers(1, 4),
    st.sampled_from(["%r1", "%r2", "acquire", "relaxed"]),
    st.integers(0, 3),
)


@st.composite
def cases(draw):
    """Checks of some code, and that code after a few changes."""
    code = draw(st.lists(INSTRUCTIONS, min_size=2, max_size=6))
    written = []
    for line in code:
        suffix = draw(st.sampled_from(["", "", "-NEXT", "-NEXT", "-DAG"]))
        if suffix == "-NEXT" and (not written or written[-1].startswith("-DAG")):
            suffix = ""
        result = draw(st.sampled_from([r"\g<0>", "%r{{[0-9]+}}", f"[[V{len(written)}:%r[0-9]+]]"]))
        if suffix != "-NEXT" and draw(st.integers(0, 5)) == 0:
            written.append("-NOT: spill")
        written.append(f"{suffix}: {re.sub(r'%r[0-9]', result, line, count=1)}")
    for _ in range(draw(st.integers(1, 2))):
        at = draw(st.integers(0, len(code) - 1))
        line, other = code[at], draw(INSTRUCTIONS)
        renumbered = re.sub(r"\d$", "7", line)
        code[at : at + 1] = draw(
            st.sampled_from([[renumbered], [other], [other, line], [line, other]])
        )
        if draw(st.integers(0, 3)) == 0:
            code.insert(draw(st.integers(0, len(code))), code.pop(at))
    return written, code


def edited(written, code):
    before = TestFile(RUN + checks("|".join(written)))
    return before, edit_checks(before, "t.ll", [output("|".join(code))])


@settings(max_examples=150)
@given(cases(), st.sampled_from(CALLS), st.sampled_from(CALLEES), st.data())
def test_a_callee_never_changes(case, call, names, data):
    written, code = case
    at = data.draw(st.integers(0, len(code)))
    suffix = data.draw(st.sampled_from(["", "-NEXT", "-DAG"])) if at else ""
    pattern = call.format(names[0])
    if names[0] != "sin" and names[0] != "x8" and "_{}" not in call:  # the name may stand alone
        pattern = data.draw(st.sampled_from([pattern, pattern, names[0]]))
    written.insert(at, f"{suffix}: {pattern}")
    code.insert(at, call.format(names[1]))
    _, found = edited(written, code)
    assert found.test is None


@pytest.mark.parametrize("names", CALLEES[:4])
@pytest.mark.parametrize(
    "use", ["adrp x8, {}", "movl ${}, %edi", ".quad {}", "mov.b64 %rd1, {};", "Name: {}", "{}(v1);"]
)
def test_a_symbol_that_the_test_declares_never_changes(use, names):
    old, new = (f"push r7|{use.format(name)}|pop r7" for name in names)
    text = RUN + checks(": " + old.replace("|", "|-NEXT: ")) + f"declare void @{names[0]}()\n"
    assert edit_checks(TestFile(text), "t.ll", [output(new)]).test is None


def test_an_opcode_is_no_symbol_though_a_function_has_its_name():
    text = RUN + checks(": ld r1|-NEXT: neg r1|-NEXT: st r1") + "declare void @neg()\n"
    assert edit_checks(TestFile(text), "t.ll", [output("ld r1|st r1")]).test


@settings(max_examples=200)
@given(cases())
def test_what_neither_tier_ever_does(case):
    before, found = edited(*case)
    if not found.test:
        return
    given = output("|".join(case[1]))
    old, new = before.directives, found.test.directives
    assert first_failure(new, Input.of(given)) is None
    assert [str(d) for d in new if d.kind == "NOT"] == [str(d) for d in old if d.kind == "NOT"]
    if any(d.kind == "NOT" for d in old):  # nor does it gain a check for what a -NOT forbids
        assert sum("spill" in d.pattern for d in new) <= sum("spill" in d.pattern for d in old)
    assert not any("{{.*}}" in d.pattern for d in new)
    kinds = {finding.kind for finding in objections(before, found.test, [given])}
    assert kinds <= ({Lost.EMITTED} if found.rewritten else set())  # which the guard withholds


@settings(max_examples=200)
@given(cases())
def test_what_the_first_tier_never_does(case):
    before, found = edited(*case)
    if not found.test or found.rewritten:
        return

    def parts(test):
        """Opcodes, plain words, blocks and kinds."""
        texts = (re.sub(r"%r\d+|(?<= )\d+$", "", d.pattern) for d in test.directives)
        return Counter(
            [*(" ".join(texts).replace(",", " ").split()), *(d.kind for d in test.directives)]
        )

    assert not parts(before) - parts(found.test)
