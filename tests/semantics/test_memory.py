"""Memory, calls and attributes, with a rewrite that LangRef forbids and one that it allows."""

import pytest

from tests.semantics.pairs import function, judge, refute_and_allow
from triage_bot.findings.semantics import Assumed, Semantic
from triage_bot.records.triage import Behaviour
from triage_bot.semantics.backends.ir import check_function
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.pipeline import Pipeline

TWO = "i8 @f(ptr %p, ptr %q)"
ONE = "i8 @f(ptr %p)"
NONE = "i8 @f()"
REST = """
declare void @any()
declare void @take(ptr)
declare void @peek(ptr captures(none))
declare void @fill(ptr captures(none)) memory(argmem: write) nounwind
declare void @set(ptr initializes((0, 1))) memory(argmem: readwrite) nounwind
declare void @note() memory(inaccessiblemem: readwrite)
declare i8 @look(ptr) memory(argmem: read) nounwind willreturn
declare i8 @slow(i8) memory(none)
declare ptr @skip(ptr) memory(none) nounwind willreturn
declare ptr @recall()
declare void @copy(ptr byval(i8))
declare noalias ptr @make()
declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare ptr @strcpy(ptr, ptr)
declare ptr @strncpy(ptr, ptr, i64)
declare float @sinf(float)
@g = global ptr null
@weak = weak constant i8 3
@outside = external global i32
@text = constant [2 x i8] c"a\\00"
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!11 = !{!1, !1, i64 0}
!12 = !{!2, !2, i64 0}
!13 = !{!3, !3, i64 0}
!14 = !{!4, !2, i64 0}
!15 = !{!4, !2, i64 4}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = !{!21}
!30 = !{}
!31 = !{ptr @any}
"""
A = "%a = alloca i8; "
EQUAL = "%c = icmp eq ptr %p, %q; br i1 %c, label %t, label %e; e: ret {}; t: "
START, END = (f"call void @llvm.lifetime.{mark}.p0(ptr %a); " for mark in ("start", "end"))
COMPARE = "%m = call i32 @memcmp(ptr %p, ptr %q, i64 1); "
BYTES = "%x = load i8, ptr %p; %y = load i8, ptr %q; "
LOOP = "br label %l; l: %i = phi i32 [ 0, %0 ], [ %j, %l ]; %j = add i32 %i, 1; %a = icmp ult i32 %i, %n; %b = icmp ult i32 %i, %m; %go = select i1 %a, i1 %b, i1 false; br i1 %go, label %l, label %e; e: "
DECLARE = "call void @llvm.experimental.noalias.scope.decl(metadata !22); "


def stores(first="", second="", result="%r"):
    return f"store i8 1, ptr %p{first}; store i8 2, ptr %q{second}; %r = load i8, ptr %p{first}; ret i8 {result}"


def tbaa(first, second, result="%r"):
    return stores(f", !tbaa !{first}", f", !tbaa !{second}", result)


# The signature, the source, a wrong rewrite, a right one, and a part of what the wrong one gives.
RULES = {
    "an equal pointer is loaded from": (TWO, EQUAL.format("i8 0") + "%r = load i8, ptr %q; ret i8 %r", EQUAL.format("i8 0") + "%r = load i8, ptr %p; ret i8 %r", EQUAL.format("i8 0") + "%s = select i1 %c, ptr %q, ptr %p; %r = load i8, ptr %s; ret i8 %r", "(load)"),
    "an equal pointer is selected": ("ptr @f(ptr %p, ptr %q)", "%c = icmp eq ptr %p, %q; %r = select i1 %c, ptr %q, ptr %p; ret ptr %r", "ret ptr %p", "%c = icmp ne ptr %p, %q; %r = select i1 %c, ptr %p, ptr %q; ret ptr %r", "object"),
    "an equal pointer is stored": (TWO, EQUAL.format("i8 0") + "store ptr %q, ptr @g; ret i8 1", EQUAL.format("i8 0") + "store ptr %p, ptr @g; ret i8 1", EQUAL.format("i8 0") + "%a = alloca ptr; store ptr %q, ptr %a; %s = load ptr, ptr %a; store ptr %s, ptr @g; ret i8 1", "at @g"),
    "a callee returns its argument": (NONE, A + "store i8 4, ptr %a; %s = call ptr @skip(ptr %a); %r = load i8, ptr %s; ret i8 %r", A + "%s = call ptr @skip(ptr %a); %r = load i8, ptr %s; ret i8 %r", A + "%s = call ptr @skip(ptr %a); store i8 4, ptr %a; %r = load i8, ptr %s; ret i8 %r", "undef"),
    "a callee returns what it has captured": (NONE, A + "call void @take(ptr %a); %s = call ptr @recall(); store i8 1, ptr %a; store i8 2, ptr %s; %r = load i8, ptr %a; ret i8 %r", A + "call void @take(ptr %a); %s = call ptr @recall(); store i8 2, ptr %s; ret i8 1", A + "call void @take(ptr %a); %s = call ptr @recall(); store i8 1, ptr %a; store i8 2, ptr %s; %r = load i8, ptr %a, align 1; ret i8 %r", "i8 1"),
    "a later callee writes what was captured": (NONE, A + "call void @take(ptr %a); store i8 1, ptr %a; call void @any(); %r = load i8, ptr %a; ret i8 %r", A + "call void @take(ptr %a); store i8 1, ptr %a; call void @any(); ret i8 1", "%b = alloca i8; " + A + "call void @take(ptr %a); store i8 1, ptr %a; call void @any(); %r = load i8, ptr %a; ret i8 %r", "i8 1"),
    "a pointer escapes through memory": (NONE, A + "store ptr %a, ptr @g; store i8 1, ptr %a; call void @any(); ret i8 0", A + "store ptr %a, ptr @g; call void @any(); ret i8 0", A + "store i8 1, ptr %a; store ptr %a, ptr @g; call void @any(); ret i8 0", "escaped"),
    "captures(none)": (NONE, A + "call void @peek(ptr %a); store i8 1, ptr %a; call void @any(); %r = load i8, ptr %a; ret i8 %r", A + "call void @peek(ptr %a); call void @any(); ret i8 2", A + "call void @peek(ptr %a); call void @any(); ret i8 1", "i8 2"),
    "argmem": (TWO, "store i8 1, ptr @outside; call void @fill(ptr %p); %r = load i8, ptr %p; ret i8 %r", "store i8 1, ptr @outside; %r = load i8, ptr %p; call void @fill(ptr %p); ret i8 %r", "store i8 1, ptr @outside; call void @fill(ptr writeonly %p); %r = load i8, ptr %p; ret i8 %r", "i8"),
    "a callee need not write": (ONE, "store i8 1, ptr %p; call void @fill(ptr %p); ret i8 0", "call void @fill(ptr %p); ret i8 0", "store i8 2, ptr %p; store i8 1, ptr %p; call void @fill(ptr %p); ret i8 0", "at object 1"),
    "initializes": (ONE, "store i16 1, ptr %p; call void @set(ptr %p); ret i8 0", "call void @set(ptr %p); ret i8 0", "%s = getelementptr i8, ptr %p, i64 1; store i8 0, ptr %s; call void @set(ptr %p); ret i8 0", "at call 1"),
    "a readonly callee sees a store": (ONE, "%x = call i8 @look(ptr %p); store i8 1, ptr %p; %y = call i8 @look(ptr %p); %z = call i8 @look(ptr %p); %r = xor i8 %x, %z; ret i8 %r", "store i8 1, ptr %p; ret i8 0", "%x = call i8 @look(ptr %p); store i8 1, ptr %p; %y = call i8 @look(ptr %p); %r = xor i8 %x, %y; ret i8 %r", "i8 0"),
    "a pure callee need not return": ("i8 @f(i8 %x)", "%y = call i8 @slow(i8 %x); %z = call i8 @slow(i8 %x); ret i8 0", "ret i8 0", "%y = call i8 @slow(i8 %x); ret i8 0", "no such call"),
    "a callee need not return": ("i8 @f(i8 %x)", "call void @note(); %r = udiv i8 1, %x; ret i8 %r", "%r = udiv i8 1, %x; call void @note(); ret i8 %r", "call void @note(); %c = icmp eq i8 %x, 1; %r = zext i1 %c to i8; ret i8 %r", "(udiv)"),
    "unreachable after a call": ("i8 @f(ptr %p)", "call void @take(ptr %p); unreachable", "unreachable", "call void @take(ptr %p) noreturn; ret i8 0", "(unreachable)"),
    "a callee may unwind": (ONE, "store i8 1, ptr %p; call void @note(); store i8 2, ptr %p; ret i8 0", "call void @note(); store i8 2, ptr %p; ret i8 0", "store i8 1, ptr %p; call void @note(); store i8 2, ptr %p, align 1; ret i8 0", "on unwinding"),
    "a callee may free": (ONE, "%x = load i8, ptr %p; call void @take(ptr %p); ret i8 0", "call void @take(ptr %p); %x = load i8, ptr %p; ret i8 0", "call void @take(ptr %p); ret i8 0", "freed"),
    "a call's attribute": (ONE, "call void @take(ptr %p); ret i8 0", "call void @take(ptr readonly %p); ret i8 0", "tail call void @take(ptr %p); ret i8 0", "@take need not keep"),
    "tail": (NONE, A + "call void @peek(ptr %a); call void @any(); ret i8 0", A + "tail call void @peek(ptr %a); call void @any(); ret i8 0", A + "call void @peek(ptr %a); tail call void @any(); ret i8 0", "need not keep"),
    "one tbaa tag": (TWO, tbaa(12, 12), tbaa(12, 12, 1), tbaa(12, 11), "i8 1"),
    "two tbaa tags": (TWO, tbaa(12, 13), tbaa(12, 13, 2), tbaa(12, 13, 1), "i8 2"),
    "a new tbaa tag": (TWO, tbaa(12, 14), tbaa(15, 14), stores(), "(!tbaa)"),
    "scopes": (TWO, stores(", !alias.scope !22"), stores(", !alias.scope !22", ", !noalias !22"), stores(", !noalias !22", ", !noalias !22"), "(!noalias)"),
    "a scope declared anew": (TWO, stores(), DECLARE + stores(", !alias.scope !22", ", !noalias !22"), "store i8 1, ptr %p, !alias.scope !22; " + DECLARE + "store i8 2, ptr %q, !noalias !22; %r = load i8, ptr %p; ret i8 %r", "(!noalias)"),
    "a copy for byval is an access": (ONE, A + "store i8 3, ptr %p, !noalias !22; store i8 3, ptr %a; call void @copy(ptr byval(i8) %a), !alias.scope !22; ret i8 0", "store i8 3, ptr %p, !noalias !22; call void @copy(ptr byval(i8) %p), !alias.scope !22; ret i8 0", "store i8 3, ptr %p; call void @copy(ptr byval(i8) %p), !alias.scope !22; ret i8 0", "(!noalias)"),
    "noalias": ("i8 @f(ptr noalias %p, ptr %q)", "call void @any(); " + stores(), "call void @any(); " + stores(result=2), "call void @any(); store i8 2, ptr %q; store i8 1, ptr %p; ret i8 1", "i8 2"),
    "a callee spares noalias memory until it escapes": ("i8 @f(ptr noalias %p)", "store i8 1, ptr %p; call void @any(); %x = load i8, ptr %p; call void @take(ptr %p); %y = load i8, ptr %p; %r = add i8 %x, %y; ret i8 %r", "store i8 1, ptr %p; call void @any(); call void @take(ptr %p); ret i8 2", "store i8 1, ptr %p; call void @any(); call void @take(ptr %p); %y = load i8, ptr %p; %r = add i8 1, %y; ret i8 %r", "i8 2"),
    "invariant.load": (TWO, "store i8 2, ptr %q; %r = load i8, ptr %p, !invariant.load !30; ret i8 %r", "store i8 2, ptr %q; ret i8 2", "%r = load i8, ptr %p; store i8 2, ptr %q; ret i8 %r", "i8 2"),
    "read-only memory": (ONE, "%r = load i8, ptr %p; ret i8 %r", "%r = load i8, ptr %p; store i8 %r, ptr %p; ret i8 %r", "%r = load i8, ptr %p, align 1; ret i8 %r", "read-only"),
    "writable": ("i8 @f(ptr writable dereferenceable(1) %p)", "ret i8 0", "store i8 0, ptr %p; ret i8 0", "%r = load i8, ptr %p; store i8 %r, ptr %p; ret i8 0", "at object 1"),
    "dead_on_return": ("i8 @f(ptr dead_on_return(1) %p)", "store i16 257, ptr %p, align 1; ret i8 0", "ret i8 0", "%s = getelementptr i8, ptr %p, i64 1; store i8 1, ptr %s; ret i8 0", "at object 1"),
    "a weak constant": (NONE, "%r = load i8, ptr @weak; ret i8 %r", "ret i8 3", "%r = load i8, ptr @weak, align 1; ret i8 %r", "i8 3"),
    "an external global's alignment": (NONE, "%r = load i8, ptr @outside; ret i8 %r", "%r = load i8, ptr @outside, align 8; ret i8 %r", "%r = load i8, ptr @outside, align 4; ret i8 %r", "(load)"),
    "before a lifetime": ("i8 @f(i8 %x)", A + START + "store i8 %x, ptr %a; call void @peek(ptr %a); " + END + "ret i8 0", A + "store i8 %x, ptr %a; " + START + "call void @peek(ptr %a); ret i8 0", A + "store i8 %x, ptr %a; call void @peek(ptr %a); ret i8 0", "lifetime"),
    "an empty aggregate": (ONE, "store {} {}, ptr %p; ret i8 0", "%r = load i8, ptr %p; ret i8 0", "%r = load {}, ptr null; ret i8 0", "(load)"),
    "memory at a trap": (ONE, "store i8 1, ptr %p; call void @llvm.trap(); unreachable", "store i8 1, ptr %p; ret i8 0", "call void @llvm.trap(); unreachable", "no such call"),
    "callees": ("i8 @f(ptr %p)", "%s = select i1 true, ptr @any, ptr %p; call void %s(); ret i8 0", "call void %p(); ret i8 0", "%s = select i1 true, ptr @any, ptr %p; call void %s(), !callees !31; ret i8 0", None),
    "a valid null": ("i8 @f(i8 %x) null_pointer_is_valid", "store i8 %x, ptr null; ret i8 0", "ret i8 0", "store i8 %x, ptr null, align 1; ret i8 0", "at null"),
    "a fixed address": ("i8 @f(i8 %x)", "store i8 %x, ptr inttoptr (i64 64 to ptr); ret i8 0", "store i8 %x, ptr inttoptr (i64 65 to ptr); ret i8 0", "store i8 %x, ptr getelementptr (i8, ptr inttoptr (i64 60 to ptr), i64 4); ret i8 0", "0x40"),
    "the sign of memcmp": ("i32 @f(ptr %p, ptr %q)", COMPARE + "ret i32 %m", BYTES + "%r = call i32 @llvm.scmp.i32.i8(i8 %x, i8 %y); ret i32 %r", BYTES + "%a = zext i8 %x to i32; %b = zext i8 %y to i32; %d = sub i32 %a, %b; %r = mul i32 %d, 77; ret i32 %r", "i32"),
    "a test of memcmp's sign": ("i1 @f(ptr %p, ptr %q)", COMPARE + "%r = icmp slt i32 %m, 0; ret i1 %r", BYTES + "%r = icmp ule i8 %x, %y; ret i1 %r", BYTES + "%r = icmp ult i8 %x, %y; ret i1 %r", "i1 true"),
    "strncpy": (ONE, "%s = call ptr @strncpy(ptr %p, ptr @text, i64 4); ret i8 0", "store i16 97, ptr %p, align 1; ret i8 0", "store i32 97, ptr %p, align 1; ret i8 0", "at object 1"),
    "strcpy": (ONE, "%s = call ptr @strcpy(ptr %p, ptr @text); ret i8 0", "store i8 97, ptr %p; ret i8 0", "store i16 97, ptr %p, align 1; ret i8 0", "at object 1"),
    "an allocation": ("ptr @f(i8 %x)", "%t = call ptr @malloc(i64 1); call void @free(ptr %t); %m = call ptr @malloc(i64 1); store i8 %x, ptr %m; ret ptr %m", "%m = call ptr @malloc(i64 1); ret ptr %m", "%m = call ptr @malloc(i64 1); store i8 %x, ptr %m; ret ptr %m", "undef"),
    "a noalias result": (NONE, "%m = call ptr @make(); store i8 1, ptr %m; call void @any(); %r = load i8, ptr %m; ret i8 %r", "%m = call ptr @make(); call void @any(); ret i8 2", "%m = call ptr @make(); call void @any(); ret i8 1", "i8 2"),
    "what undef gives is no poison": ("i16 @f(i16 %x)", "%a = and i16 undef, 12; %r = mul i16 %a, 3; ret i16 %r", "ret i16 poison", "ret i16 0", "poison"),
    "the bytes beside undef": ("i32 @f(i16 %x)", "%v = insertelement <2 x i16> undef, i16 %x, i64 1; %r = bitcast <2 x i16> %v to i32; ret i32 %r", "%r = zext i16 %x to i32; ret i32 %r", "%z = zext i16 %x to i32; %r = mul i32 %z, 65537; ret i32 %r", "i32"),
    "poison that a loop never uses": ("i8 @f(i32 %n, i32 %m)", LOOP + "ret i8 0", LOOP + "%c = icmp ule i32 %i, %m; call void @llvm.assume(i1 %c); ret i8 0", LOOP + "%c = icmp ule i32 %i, %n; call void @llvm.assume(i1 %c); ret i8 0", "llvm.assume"),
    "a branch on what undef gives": (NONE, "ret i8 0", "%c = icmp eq i16 undef, 5; br i1 %c, label %t, label %t; t: ret i8 0", "%u = freeze i16 undef; %c = icmp eq i16 %u, 5; br i1 %c, label %t, label %t; t: ret i8 0", "(br)"),
    "a branch on a frozen value": ("i8 @f(i32 %x)", "%u = freeze i32 %x; %c = icmp eq i32 %u, 5; br i1 %c, label %t, label %e; t: ret i8 1; e: ret i8 0", "%c = icmp eq i32 %x, 5; br i1 %c, label %t, label %e; t: ret i8 1; e: ret i8 0", "%u = freeze i32 %x; %c = icmp eq i32 %u, 5; %r = zext i1 %c to i8; ret i8 %r", "(br)"),
    "a byte type keeps poison apart": ("i8 @f(i8 %x)", "%a = alloca i16; store <2 x i8> <i8 7, i8 poison>, ptr %a; %b = load b16, ptr %a; store b16 %b, ptr %a; %r = load i8, ptr %a; ret i8 %r", "%a = alloca i16; store <2 x i8> <i8 7, i8 poison>, ptr %a; %b = load i16, ptr %a; store i16 %b, ptr %a; %r = load i8, ptr %a; ret i8 %r", "ret i8 7", "poison"),
    "a byte type keeps a pointer": (ONE, "%r = load i8, ptr %p; ret i8 %r", "%b = bitcast ptr %p to b64; %s = bitcast b64 %b to ptr; %r = load i8, ptr %s, align 2; ret i8 %r", "%b = bitcast ptr %p to b64; %s = bitcast b64 %b to ptr; %r = load i8, ptr %s; ret i8 %r", "(load)"),
}  # fmt: skip


@pytest.mark.parametrize("rule", RULES)
def test_rule(rule):
    *rewrites, actual = RULES[rule]
    assert (actual or "") in refute_and_allow(*rewrites, REST)


def with_signature(old, new, body, new_body=None):
    source, changed = (
        Module(REST + function(*each)) for each in ((old, body), (new, new_body or body))
    )
    version = changed, changed.function("f")
    result = check_function(source, "f", version, pipeline=Pipeline(passes=("function-attrs",)))
    assert not result.traceback, result.traceback
    return result


POINTER = "ptr @f(ptr %p, ptr %q)"
# The signature with the attribute, a body that breaks it, and one that keeps it
ATTRIBUTES = [
    ("i8 @f(ptr readonly %p, ptr %q)", "store i8 1, ptr %p; ret i8 0", "%r = load i8, ptr %p; store i8 1, ptr %q; ret i8 %r"),
    ("i8 @f(ptr readnone %p, ptr %q)", "%r = load i8, ptr %p; ret i8 0", "%r = load i8, ptr %q; ret i8 %r"),
    ("i8 @f(ptr noalias %p, ptr %q)", stores(), BYTES + "ret i8 %x"),
    ("i8 @f(ptr captures(none) %p, ptr %q)", "store ptr %p, ptr %q; ret i8 0", "call void @peek(ptr %p); ret i8 0"),
    ("ptr @f(ptr captures(address) %p, ptr %q)", "ret ptr %p", "ret ptr %q"),
    ("ptr @f(ptr captures(ret: address, provenance) %p, ptr %q)", "store ptr %p, ptr @g; ret ptr %p", "ret ptr %p"),
    ("ptr @f(ptr returned %p, ptr %q)", "%r = getelementptr i8, ptr %p, i64 1; ret ptr %r", "ret ptr %p"),
    ("i8 @f(ptr %p, ptr %q) memory(argmem: read)", "%r = load i8, ptr @outside; ret i8 %r", A + "store i8 1, ptr %a; %r = call i8 @look(ptr %p); ret i8 %r"),
    ("i8 @f(ptr %p, ptr %q) noreturn", "ret i8 0", "call void @take(ptr %p); unreachable"),
    ("dereferenceable(1) ptr @f(ptr %p, ptr %q)", A + "ret ptr %a", "store i8 0, ptr %p; ret ptr %p"),
]  # fmt: skip


def plain(signature):
    return POINTER if "ptr @f" in signature else TWO


@pytest.mark.parametrize(
    ("signature", "breaks", "keeps"), ATTRIBUTES, ids=[a[0] for a in ATTRIBUTES]
)
def test_an_attribute_binds_whichever_version_has_it(signature, breaks, keeps):
    assert with_signature(plain(signature), signature, breaks).status is Behaviour.WRONG
    assert with_signature(plain(signature), signature, keeps).status is Behaviour.TESTED
    if "noalias" not in signature:
        valid = signature.replace(" %p", " nonnull noundef %p")
        assert with_signature(valid, valid, breaks, "unreachable").status is Behaviour.UNCHECKED


@pytest.mark.parametrize(
    ("signature", "breaks", "keeps"),
    [
        ("i8 @f(ptr writeonly %p, ptr %q)", "%r = load i8, ptr %p; ret i8 %r", stores()),
        ("i8 @f(ptr initializes((0, 2)) %p, ptr %q)", "%r = load i16, ptr %p; " + stores().replace("%r", "%s"), "store i16 1, ptr %p; ret i8 0"),
        *(
            (f"{TWO} {attribute}", "call void @any(); ret i8 0", "%r = call i8 @look(ptr %p); ret i8 %r" if quiet else stores())
            for attribute, quiet in (("nounwind", 1), ("willreturn", 1), ("nofree", 1), ("memory(read)", 1), ("nosync", 0), ("norecurse", 0))
        ),
    ],
    ids=lambda text: text if "@f(" in text else "",
)  # fmt: skip
def test_an_inferred_attribute_must_hold(signature, breaks, keeps):
    assert with_signature(TWO, signature, breaks).status is Behaviour.WRONG
    assert with_signature(TWO, signature, keeps).status is Behaviour.TESTED


@pytest.mark.parametrize(
    ("signature", "body", "name"),
    [
        (f"{TWO} speculatable", "ret i8 0", "speculatable"),
        ("i8 @f(ptr dead_on_return %p, ptr %q)", "ret i8 0", "dead_on_return"),
        ("noalias ptr @f(ptr %p, ptr %q)", "ret ptr %p", "noalias"),
        ("i8 @f(ptr captures(none) %p, ptr %q)", "%r = ptrtoint ptr %p to i8; ret i8 %r", "captures"),
        (f"{TWO} willreturn", "br label %l; l: %c = load i1, ptr %p; br i1 %c, label %l, label %e; e: ret i8 0", "willreturn"),
    ],
)  # fmt: skip
def test_an_attribute_that_no_run_confirms_is_unchecked(signature, body, name):
    finding = with_signature(plain(signature), signature, body).finding
    assert (finding.kind, finding.texts) == (Semantic.UNCONFIRMED, (name,))


UNKNOWN = "%r = call i8 @llvm.unheard.of(i8 {}); ret i8 %r"
TO_GLOBAL = "%c = icmp eq ptr %p, @g; %r = select i1 %c, ptr {}, ptr null; ret ptr %r"


@pytest.mark.parametrize(
    ("signature", "source", "new", "why"),
    [
        ("ptr @f(ptr %p)", "%i = ptrtoint ptr %p to i64; %r = inttoptr i64 %i to ptr; ret ptr %r", "ret ptr %p", Semantic.PROVENANCE),
        ("ptr @f(ptr %p)", TO_GLOBAL.format("%p"), TO_GLOBAL.format("@g"), Semantic.PROVENANCE),
        (ONE, "%r = load i8, ptr %p; ret i8 %r", "%r = load i8, ptr %p, !invariant.load !30; ret i8 %r", Semantic.UNCONFIRMED),
        (ONE, A + "call void @fill(ptr %a); %x = load i8, ptr %a; store i8 %x, ptr %p; ret i8 0", "call void @fill(ptr %p); ret i8 0", Semantic.ADDRESS),
        (NONE, A + "%b = alloca i8; call void @take(ptr %a); call void @take(ptr %b); ret i8 0", A + "call void @take(ptr %a); call void @take(ptr %a); ret i8 0", Semantic.ADDRESS),
        ("i8 @f(i8 %x)", UNKNOWN.format("%x"), UNKNOWN.format("0"), Semantic.UNSUPPORTED),
        (NONE, '%r = call i8 asm "nop", "=r"(); ret i8 %r', "ret i8 0", Semantic.UNSUPPORTED),
        (ONE, '%m = call noalias ptr %p(i64 4) allockind("alloc"); ret i8 0', "ret i8 0", Semantic.ASSUMPTION),
        ("i8 @f() unheardof", "ret i8 0", "ret i8 1", Semantic.UNSUPPORTED),
        ('i8 @f() "unheard-of"="true"', "ret i8 0", "ret i8 0", Semantic.UNSUPPORTED),
        ("float @f(float %x)", "%r = call float @sinf(float %x); ret float %r", "ret float %x", Semantic.SOURCE_MAY_CHOOSE),
    ],
    ids=lambda value: value.name if isinstance(value, Semantic) else "",
)  # fmt: skip
def test_a_difference_that_proves_nothing_is_unchecked(signature, source, new, why):
    result = judge(signature, source, new, REST)
    assert (result.status, result.finding.kind) == (Behaviour.UNCHECKED, why)


def test_inlining_keeps_what_a_call_promises():
    rest = REST + function("void @put(ptr %p)", "store i8 2, ptr %p; ret void")
    rest += function(
        "void @own(ptr byval(i8) %p)", "call void @take(ptr %p); tail call void @any(); ret void"
    )
    rest += function("void @pass(ptr %p)", "call void @take(ptr %p); ret void")
    scoped = (
        "store i8 1, ptr %p, !alias.scope !22; {}, !noalias !22; %r = load i8, ptr %p; ret i8 {}"
    )
    copied = (
        A
        + "%x = load i8, ptr %p; store i8 %x, ptr %a; call void @take(ptr %a); tail call void @any(); ret i8 0"
    )
    for old, new in [
        (scoped.format("call void @put(ptr %q)", "%r"), scoped.format("store i8 2, ptr %q", 1)),
        (
            "call void @pass(ptr readnone %p); ret i8 0",
            "call void @take(ptr readnone %p); ret i8 0",
        ),
        ("call void @own(ptr byval(i8) %p); ret i8 0", copied),
    ]:
        source, inlined = (Module(rest + function(TWO, body)) for body in (old, new))
        version, pipeline = (inlined, inlined.function("f")), Pipeline(passes=("inline",))
        assert check_function(source, "f", version, pipeline=pipeline).status is Behaviour.TESTED


def test_a_front_ends_runtime_calls_are_ordinary_ones():
    body = A + "store i8 {}, ptr %a; call void @__run(ptr %a); ret i8 0"
    old, new = (
        Module("declare void @__run(ptr)\n" + function(NONE, body.format(n))) for n in (1, 2)
    )
    found = [
        check_function(old, "f", (new, new.function("f")), pipeline=Pipeline(tool)).finding.kind
        for tool in ("opt", "clang")
    ]
    assert found == [Semantic.LIBRARY_CALL, Semantic.NOT_AS_OLD_CODE]


def test_unknown_intrinsics_and_libm_are_compared():
    twice = "%y = add i8 %x, %x; " + UNKNOWN.format("%y")
    shifted = twice.replace("add i8 %x, %x", "shl i8 %x, 1")
    assert judge("i8 @f(i8 %x)", twice, shifted).status is Behaviour.TESTED
    sine = "%r = call float @sinf(float %x); ret float %r"
    intrinsic = sine.replace("sinf", "llvm.sin.f32")
    assert judge("float @f(float %x)", sine, intrinsic, REST).status is Behaviour.TESTED


def test_only_the_source_narrows_what_callees_do():
    body = "%x = load i8, ptr %p{0}; call void @any(); %y = load i8, ptr %p{0}; ret i8 {1}"
    invariant = ", !invariant.load !30"
    result = judge(ONE, body.format(invariant, "%y"), body.format("", "%x"), REST)
    assert result.status is Behaviour.TESTED
    assert [each.kind for each in result.assumed] == [Assumed.CALLEES_ONLY_READ]
    result = judge(ONE, body.format("", "%y"), body.format(invariant, "%x"), REST)
    assert result.status is Behaviour.WRONG


def test_free_needs_the_start_of_an_allocation_and_only_mallocs_may_be_dropped():
    inside = "%m = call ptr @malloc(i64 8); %n = getelementptr i8, ptr %m, i64 {}; call void @free(ptr %n); ret i8 0"
    assert "free" in refute_and_allow(NONE, inside.format(0), inside.format(4), "ret i8 0", REST)
    made = "%m = call ptr @make(); {}ret i8 0"
    freed = made.format("call void @free(ptr %m); ")
    assert judge(NONE, freed, made.format(""), REST).status is Behaviour.UNCHECKED
    assert judge(NONE, freed, freed, REST).status is Behaviour.TESTED


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (
            A + "store i8 1, ptr %a; %i = ptrtoint ptr %a to i64; call void @number(i64 %i)",
            "store i8 1, ptr %a; ",
            "",
        ),
        (A + "%b = alloca i8; call void @both(ptr %a, ptr %b)", "ptr %b)", "ptr %a)"),
    ],
    ids=["escaped as an integer", "two allocas merged"],
)
def test_a_change_to_an_alloca_that_a_callee_can_see_is_not_tested(source, old, new):
    rest = "declare void @number(i64)\ndeclare void @both(ptr captures(none), ptr captures(none))"
    source += "; ret i8 0"
    assert judge(NONE, source, source.replace(old, new), rest).finding.kind is Semantic.ADDRESS


def test_a_counterexample_says_when_it_needs_a_callee_not_to_return():
    body = "call void @take(ptr {}); %x = udiv i8 1, 0; ret i8 %x"
    result = judge(ONE, body.format("%p"), body.format("@g"), REST)
    assert "call 1 does not return" in result.counterexample.arguments


@pytest.mark.parametrize("kept", [", !tbaa !2", ""])
def test_calls_that_differ_only_in_alias_metadata_may_be_merged(kept):
    rest = 'declare i8 @g(ptr) readonly\n!0 = !{!"root"}\n!1 = !{!"a", !0}\n!2 = !{!1, !1, i64 0}'
    call = "call i8 @g(ptr %p)"
    source = f"%a = {call}, !tbaa !2; %b = {call}; %r = add i8 %a, %b; ret i8 %r"
    wrong, right = (f"%a = {call}{kept}; %r = mul i8 %a, {n}; ret i8 %r" for n in (3, 2))
    refute_and_allow("i8 @f(ptr %p)", source, wrong, right, rest)


def test_a_returned_argument_of_another_type_is_unchecked():
    source = "%r = call <2 x i8> @g(<1 x i16> %x); ret <2 x i8> %r"
    new = source.replace("ret", "%s = bitcast <1 x i16> %x to <2 x i8>; ret")[:-1] + "s"
    result = judge(
        "<2 x i8> @f(<1 x i16> %x)", source, new, "declare <2 x i8> @g(<1 x i16> returned)"
    )
    assert (result.status, result.finding.texts) == ("unchecked", ("returned",))
