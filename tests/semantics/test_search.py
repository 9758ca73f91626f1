"""What a status promises."""

import subprocess

import pytest

from tests.semantics.pairs import RUN, checks, function, judge, results, with_checks
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.records.change import Change
from triage_bot.records.triage import Blocks, Verdict
from triage_bot.render import behaviour
from triage_bot.render.sentences import sentences
from triage_bot.render.sentences.semantics import to_model
from triage_bot.repair.compare import judge_together
from triage_bot.review.comparison import Comparison
from triage_bot.semantics import check
from triage_bot.semantics.backends import ir
from triage_bot.semantics.result import Checked

NOTHING = TestFile("")
LOOP = function(
    "void @f(ptr %a, ptr %b, i64 %n)",
    """br label %l; l: %i = phi i64 [0, %0], [%j, %l]; %p = getelementptr i32, ptr %b, i64 %i;
    %v = load i32, ptr %p; %w = add i32 %v, 7; %q = getelementptr i32, ptr %a, i64 %i;
    store i32 %w, ptr %q; %j = add i64 %i, 1; %c = icmp eq i64 %j, %n;
    br i1 %c, label %e, label %l; e: ret void""",
)


def by_opt(source, output, options="-passes=instcombine"):
    run = RUN.replace("-passes=instcombine", options)
    return results(NOTHING, with_checks(source, checks("@f("), run), output)["f"]


@pytest.fixture(scope="module")
def vectorized(llvm_bin):
    options = "-passes=loop-vectorize -force-vector-width=16 -force-vector-interleave=2"
    output = subprocess.check_output(
        [llvm_bin / "opt", "-S", *options.split()], input=LOOP, text=True
    )
    return lambda old="", new="": by_opt(LOOP, output.replace(old, new) if old else output, options)


def test_a_wide_vector_loop_is_entered(vectorized):
    found = vectorized()
    assert (found.status, found.blocks.run) == ("tested", found.blocks.total)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("splat (i32 7)", "splat (i32 8)"),
        ("ptr %a, i64 %index", "ptr %a, i64 0"),  # shows only the second time round
        ("[ %n.vec, %middle.block ]", "[ 33, %middle.block ]"),  # the remainder's start
        # It reads one element too many.
        (
            "%index.next =",
            "%g = getelementptr i32, ptr %b, i64 %n.vec\n%x = load i32, ptr %g\n%index.next =",
        ),
        (", 128\n", ", 64\n"),  # the run-time check lets arrays overlap
    ],
)
def test_faults_in_a_wide_vector_loop(vectorized, old, new):
    assert vectorized(old, new).status == "wrong"


def rarely(condition, result):
    return f"{condition}; br i1 %c, label %rare, label %e; rare: ret i32 {result}; e: ret i32 0"


@pytest.mark.parametrize(
    "condition",
    [
        "%m = mul i32 %x, 4; %s = add i32 %m, 1001; %c = icmp eq i32 %s, 77777",
        "%d = sub i32 %x, %y; %a = icmp eq i32 %d, 912345; %v = load i32, ptr %p; %t = add i32 %v, %x; %b = icmp eq i32 %t, 55555; %c = and i1 %a, %b",
    ],
)  # fmt: skip
def test_inputs_are_steered_to_a_rare_block(condition):
    signature = "i32 @f(i32 %x, i32 %y, ptr %p)"
    assert judge(signature, rarely(condition, 1), rarely(condition, 1)).blocks == Blocks(3, 3)
    assert judge(signature, rarely(condition, 1), rarely(condition, 2)).status == "wrong"


def test_each_case_of_a_switch_runs():
    cases = " ".join(f"i32 {1000 * n + 7}, label %c{n}" for n in range(60))
    blocks = "; ".join(f"c{n}: ret i32 {n}" for n in range(60))
    body = f"%s = sub i32 %x, 99999; switch i32 %s, label %c0 [{cases}]; {blocks}"
    assert judge("i32 @f(i32 %x)", body, body).blocks == Blocks(61, 61)


def test_a_block_that_never_ran_is_named():
    hashed = "%m = mul i32 %x, %x; %h = mul i32 %m, 2654435761; %c = icmp eq i32 %h, 1234567"
    found = judge("i32 @f(i32 noundef %x)", "ret i32 0", rarely(hashed, 1))
    assert (found.status, found.blocks) == ("unchecked", Blocks(2, 3))
    assert sentences([found.finding]) == ("no input reached the block `%rare`",)
    dead = rarely(hashed, 1).replace("ret i32 1", "unreachable")
    assert (
        judge("i32 @f(i32 noundef %x)", "ret i32 0", dead).finding.kind is Semantic.BLOCK_NEVER_RAN
    )
    assert judge("i32 @f(i32 %x)", dead, dead).status == "tested"


@pytest.mark.parametrize("condition", ["%c = icmp ult i32 1024, 8", "%c = icmp ugt i2 %x, 3"])
def test_a_block_that_no_input_can_reach_need_not_run(condition):
    assert judge("i32 @f(i2 noundef %x)", "ret i32 0", rarely(condition, 1)).status == "proved"


def test_one_input_is_enough_only_where_there_is_no_other():
    assert judge("i32 @f()", "ret i32 1", "ret i32 1").inputs == 1
    only = "%c = icmp eq i32 %x, 5; call void @llvm.assume(i1 %c); ret i32 %x"
    assert judge("i32 @f(i32 %x)", only, "ret i32 5").finding.kind is Semantic.FEW_INPUTS


def test_integers_that_round_twice():
    twice = "%d = sitofp i64 %x to double; %r = fptrunc double %d to float; ret float %r"
    found = judge("float @f(i64 %x)", "%r = sitofp i64 %x to float; ret float %r", twice)
    assert found.status == "wrong"


def test_a_lost_fold_is_the_input_and_not_renamed():
    source = function("i32 @f(i32 %x)", "%r = add i32 %x, 0; ret i32 %r")
    found = by_opt(source, source)
    assert (found.status, found.by) == ("proved", "input")
    assert "renamed" not in behaviour.tally([to_model([Checked("f", 2, None, found)])])


def test_an_unknown_option_is_not_trusted():
    source, output = (function("i32 @f(i32 %x)", f"ret i32 {each}") for each in ("%x", "0"))
    found = by_opt(source, output, "-passes=instcombine -assume-zeros")
    assert (found.finding.kind, found.finding.texts) == (
        Semantic.UNKNOWN_OPTION,
        ("-assume-zeros",),
    )


def test_what_narrows_the_inputs_is_shown():
    body = "%s = fadd reassoc nsz float %x, 1.0; %r = fadd reassoc nsz float %s, 2.0; ret float %r"
    found = judge("float @f(float %x)", body, "%r = fadd float %x, 3.0; ret float %r")
    assert found.status == "tested"
    assert "small whole numbers" in behaviour.results(to_model([Checked("f", 2, None, found)]))[0]


def test_a_value_that_is_only_permitted_is_said_so_beside_the_source():
    found = judge("i8 @f(i8 %x)", "ret i8 0", "%r = freeze i8 poison; ret i8 %r")
    assert "may give" in behaviour.counterexample(
        to_model([Checked("f", 2, 1, found)]).functions[0]
    )
    assert found.counterexample.source == "define i8 @f(i8 %x) {\n  ret i8 0\n}"


@pytest.mark.our_error
def test_an_exception_of_ours_is_reported_as_one(monkeypatch):
    monkeypatch.setattr(ir, "check_function", lambda *_: [][0])
    test = with_checks(function("i8 @f()", "ret i8 0"), checks("@f(", "ret i8 1"))
    change = Change("t", NOTHING, test)
    renamed = Comparison(change, Verdict.MECHANICAL, renamed=frozenset({(2, "f")}))
    (found,) = judge_together([renamed], check.check_behaviour([change], None))[1]["t"]
    assert found.result.incomplete and "IndexError" in found.result.traceback
    assert "a bug in triage-bot" in to_model([found]).functions[0].reason


def test_a_large_test_leaves_time_for_the_others(monkeypatch):
    """Each function takes a second of a stand-in clock."""
    now, real = [0], ir.check_function

    def slow(*arguments):
        found = real(*arguments)
        now[0] += 1
        return found

    def change(name, count):
        bodies = (function(f"i1 @f{n}()", "ret i1 0") for n in range(count))
        text = "".join(
            b.replace("{\n", "{\n" + checks(f"@f{n}(", "ret i1 1")) for n, b in enumerate(bodies)
        )
        return Change(name, NOTHING, TestFile(RUN + text))

    monkeypatch.setattr(ir, "check_function", slow)
    monkeypatch.setattr(check.time, "time", lambda: now[0])
    found = check.check_behaviour(
        [change("large", 30), change("small", 2)], None, check.Options(seconds=10)
    )
    assert [each.result.status for each in found["small"]] == ["wrong"] * 2
    assert found["large"][-1].result.incomplete


def test_a_loop_is_endless_only_if_its_registers_repeat():
    loop = """br label %l; l: %i = phi i16 [0, %0], [%j, %l]; %j = add i16 %i, {};
    %c = icmp eq i16 %j, 2000; br i1 %c, label %e, label %l; e: ret i16 %j"""
    assert judge("i16 @f()", loop.format(1), "ret i16 1999").status == "wrong"
    assert judge("i16 @f()", "ret i16 2000", loop.format(0)).finding.kind is Semantic.STEP_LIMIT


def test_inputs_keep_shift_amounts_in_range_once_large_ones_have_given_poison():
    body = """%r = lshr i64 %x, %y; %s = shl i64 %r, %z; %t = shl i64 %s, %w;
    %c = icmp eq i64 %t, -3; ret i1 %c"""
    assert judge("i1 @f(i64 %x, i64 %y, i64 %z, i64 %w)", body, body).inputs > 200


@pytest.mark.parametrize("type_", ["i8", "i32", "i64"])
def test_the_least_integer_meets_minus_one(type_):
    source = f"%n = sub {type_} 0, %y; %r = srem {type_} %x, %n; ret {type_} %r"
    new = f"%r = srem {type_} %x, %y; ret {type_} %r"
    assert judge(f"{type_} @f({type_} %y, {type_} %x)", source, new).status == "wrong"
