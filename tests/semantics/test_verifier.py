"""Invalid IR is refused with a reason, and never ends in an error of ours."""

import os
from random import Random

import pytest
import regex

from tests.semantics import test_arithmetic, test_refinement
from tests.semantics.pairs import function
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.inputs.sample import Sample
from triage_bot.semantics.interpreter.intrinsics import INTRINSICS
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.signatures import signatures_of
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.unchecked import Unchecked

SIGNATURE = "void @f(i32 %x, float %f, i1 %c, ptr %p, <2 x i8> %v)"
DIAMOND = "br i1 %c, label %a, label %b; a: %y = add i32 %x, 1; br label %b; b: "


@pytest.mark.parametrize(
    ("body", "what"),
    [
        ("%r = add float %f, %f", "add"),
        ("%r = add i64 %x, 1", "%x"),
        ("%r = add disjoint i32 %x, 1", "add disjoint"),
        ("%r = icmp olt i32 %x, 1", "icmp"),
        ("%r = zext i32 %x to i8", "zext"),
        ("%r = bitcast i32 %x to double", "bitcast"),
        ("%r = shufflevector <2 x i8> %v, <2 x i8> %v, <1 x i32> <i32 4>", "shufflevector"),
        ("%r = getelementptr {i8}, ptr %p, i32 0, i32 1", "getelementptr"),
        ("%r = load float, ptr %p, !range !0", "!range"),
        ("%r = call i32 @llvm.smax.i32(i32 %x)", "llvm.smax"),
        ("%r = call i32 @llvm.abs.i32(i32 %x, i1 %c)", "llvm.abs"),
        ("%r = call <2 x i8> @llvm.vp.add(<2 x i8> %v, <2 x i8> %v, <4 x i1> poison, i32 1)", "llvm.vp.add"),
        ("call void @g(i32 nonnull %x)", "nonnull"),
        ("%r = add i32 %r, 1", "%r"),
        ("%x = add i32 1, 1", "%x"),
        (DIAMOND + "%r = add i32 %y, 1", "%y"),
        (DIAMOND + "%r = phi i32 [ %y, %a ]", "phi"),
        (DIAMOND + "%r = phi i32 [ %y, %a ], [ %y, %0 ]", "%y"),
        ("br label %0; a: ", "%0"),
        ("br label %nowhere; a: ", "%nowhere"),
        ("switch i32 %x, label %a [ i32 1, label %a i32 1, label %a ]; a: ", "switch"),
        ("ret i32 %x; a: ", "ret"),
    ],
)  # fmt: skip
def test_invalid(body, what):
    with pytest.raises(Unchecked) as raised:
        Module(function(SIGNATURE, body + "; ret void")).function("f")
    assert (raised.value.finding.kind, raised.value.finding.texts) == (Semantic.INVALID, (what,))


def test_an_unreachable_block_may_use_any_value():
    body = "ret void; a: %r = add i32 %s, 1; %s = add i32 %r, 1; br label %a"
    assert len(Module(function(SIGNATURE, body)).function("f").blocks) == 2


def test_every_intrinsic_that_runs_has_a_signature():
    assert not [name for name in INTRINSICS if not signatures_of(name)]


def test_damaged_ir_is_refused_or_runs():
    """Set FUZZ_RUNS for a longer search."""
    random, texts = Random(0), []
    for signature, *bodies in test_refinement.RULES.values():
        texts += [function(signature, body) for body in bodies[:3]]
    for signature, *bodies in test_arithmetic.RULES.values():
        texts += [function(signature, f"{b}; ret {signature.split(' @')[0]} %r") for b in bodies]
    samples = [regex.findall(r'<\d+ x \w+>|!?"[^"]*"|[-%@!\w.]+:?|\S', text) for text in texts]
    words = sorted({word for sample in samples for word in sample} | {"4000000000", '"', "b8"})
    words += ["@llvm." + family + name for name in INTRINSICS for family in ("", "vp.")]
    words += ["void", "{}", "[0 x i8]", "<vscale x 2 x i8>", "undef", "label", "ppc_fp128"]

    def kind(word):
        return word[:6] == "@llvm." or (bool(regex.match(r"<\d|[ib]\d|ptr|float|void|\{\}|\[0|<v|half", word)), word[0] in "%@!-0123456789" and word[0])  # fmt: skip

    alike, ran = {}, 0
    for word in words:
        alike.setdefault(kind(word), []).append(word)
    for _ in range(runs := int(os.environ.get("FUZZ_RUNS", "1500"))):
        tokens = list(random.choice(samples))
        place = random.randrange(len(tokens))
        old = tokens[place]
        new = random.choice(random.choice([words, [""], *[alike[kind(old)]] * 4]))
        everywhere = random.random() < 0.4
        text = " ".join(
            new if at == place or (everywhere and token == old) else token
            for at, token in enumerate(tokens)
        )
        try:
            module = Module(test_refinement.REST + text)
            reference = Reference(module, "f")
            program = reference.compile(module, reference.function)
            for trial, _ in zip(Sample(reference, 4, 0, 1, program), range(4), strict=False):
                reference.judge(trial.inputs, program.run(trial.inputs))
            ran += 1
        except Unchecked:
            pass
        except Exception as error:
            raise AssertionError(text) from error
    assert runs / 30 < ran < runs / 2
