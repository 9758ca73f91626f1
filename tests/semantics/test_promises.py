"""Attributes and lifetimes that the new code claims, and that do not hold."""

import pytest

from tests.semantics.pairs import function
from triage_bot.semantics.backends.ir import check_function
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.pipeline import Pipeline

REST = """
declare void @take(ptr)
declare void @step() willreturn nounwind
declare i1 @test(ptr) memory(read)
declare i8 @look(ptr) memory(read) nounwind willreturn
declare i8 @slow(i8) memory(none)
declare i8 @quick(i8) memory(none) nounwind willreturn
declare i32 @puts(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare ptr @malloc(i64)
declare void @free(ptr)
@g = global ptr null
"""
STORE = "store ptr %p, ptr @g; ret void"
RECURSION = """%c = icmp eq i8 %n, 0; br i1 %c, label %e, label %r;
r: %m = sub i8 %n, 2; call void @f(i8 %m); ret void; e: ret void"""
LOOP = """br label %l; l: %i = phi i8 [%n, %0], [%j, %l]; %j = add i8 %i, 2; call void @step();
%c = icmp eq i8 %j, 0; br i1 %c, label %e, label %l; e: ret void"""
NULL_TEST = "%r = icmp eq ptr %p, null; ret i1 %r"
DIVISION = "%d = udiv i8 1, %x; "


def status(text, old, new, passes=()):
    """`{}` in the signature or the body stands for what has changed."""
    source, changed = (
        Module(REST + function(*text.replace("{}", each).split(": ", 1))) for each in (old, new)
    )
    version = changed, changed.function("f")
    return check_function(source, "f", version, pipeline=Pipeline(passes=passes)).status


@pytest.mark.parametrize(
    ("text", "added", "expected"),
    [
        ("void @f(i8 %n) {}: " + RECURSION, "willreturn", "unchecked"),
        ("void @f(i8 %n) mustprogress {}: " + LOOP, "willreturn", "unchecked"),
        ("void @f(ptr {} %p): " + STORE, "captures(address, read_provenance)", "unchecked"),
        ("void @f(ptr {} %p): " + STORE, "captures(provenance)", "unchecked"),
        ("ptr @f(ptr {} %p): ret ptr %p", "captures(ret:address, read_provenance)", "unchecked"),
        ("ptr @f(ptr {} %p): ret ptr %p", "captures(ret:address, provenance)", "tested"),
        ("i1 @f(ptr {} %p): " + NULL_TEST, "captures(none)", "unchecked"),
        ("i1 @f(ptr {} %p): " + NULL_TEST, "captures(address_is_null)", "tested"),
        ("i1 @f(ptr {} %p): %r = call i1 @test(ptr %p); ret i1 %r", "captures(none)", "wrong"),
        ("void @f(ptr %p) {}: call i32 @puts(ptr %p); ret void", "memory(none)", "unchecked"),
        ("void @f(ptr %p): call i32 @puts(ptr %p) {}; ret void", "memory(none)", "unchecked"),
        ("void @f(ptr %p): call void @take(ptr {} %p); ret void", "noalias", "unchecked"),
        ("void @f(ptr %p): call void @take(ptr {} %p); ret void", "dead_on_return", "unchecked"),
        ("i8 @f(i8 %x): %r = call i8 @slow(i8 {} %x); ret i8 %r", "signext", "unchecked"),
    ],
)
def test_an_added_attribute(text, added, expected):
    assert status(text, "", added, ("function-attrs",)) == expected


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (
            "ptr @f(): %m = call ptr @malloc(i64 8); {} ret ptr %m",
            *("", "call void @free(ptr %m);", "wrong"),
        ),
        (
            "void @f(): %a = alloca i8; {} call void @take(ptr %a); ret void",
            *("", "call void @llvm.lifetime.end.p0(ptr %a);", "wrong"),
        ),
        (
            "void @f(): %a = alloca i8, align {}; call void @take(ptr %a); ret void",
            "8",
            "1",
            "unchecked",
        ),
        (
            "i8 @f(ptr %p, ptr %q): %a = alloca ptr; store ptr {}, ptr %a; %r = call i8 @look(ptr %a); ret i8 %r",
            *("%p", "%q", "wrong"),
        ),
        (
            "i1 @f(ptr %p, ptr %q): %m = call i32 @memcmp(ptr %p, ptr %q, i64 {}); %c = icmp eq i32 %m, 0; ret i1 %c",
            *("16", "15", "wrong"),
        ),
    ],
    ids=["freed result", "early lifetime.end", "less alignment", "stored pointer", "short memcmp"],
)
def test_memory_that_a_caller_or_callee_sees(text, old, new, expected):
    assert status(text, old, new) == expected
    assert status(text, old, old) in ("tested", "proved")


@pytest.mark.parametrize(("callee", "expected"), [("slow", "wrong"), ("quick", "tested")])
def test_a_division_may_move_above_a_pure_call_only_if_that_returns(callee, expected):
    call = f"call i8 @{callee}(i8 %x); "
    assert status("i8 @f(i8 %x): {} ret i8 %d", call + DIVISION, DIVISION + call) == expected
