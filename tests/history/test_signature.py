import pytest

from triage_bot.history.signature import signature
from triage_bot.parsers.records import Kind
from triage_bot.records.triage import Check, FailingTest, Failure


def crash(message, failure=Failure.CRASH):
    return signature(FailingTest("t", failure=failure, message=message))


def mismatch(**changes):
    check = {"prefix": "CHECK", "kind": Kind.NEXT, "expected": "add r1, r2", **changes}
    return signature(FailingTest("t", failure=Failure.MISMATCH, checks=(Check(**check),)))


def test_only_the_directive_and_pattern_count():
    assert mismatch() == mismatch(file="a.ll", line=3, actual="sub", expected="add  r1,\tr2")
    others = [mismatch(kind=Kind.DAG), mismatch(prefix="SM70"), mismatch(expected="add r1, r3")]
    assert len({mismatch(), *others}) == 4


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/a/X.cpp:10: Assertion `N > 0' failed", r"C:\b\X.cpp:12: Assertion `N > 0' failed", True),
        ("#4 0x55d0a1 f() X.cpp:10:3", "#5 0x7ffe02 f() X.cpp:14:3", True),
        ("Cannot select: t12: f32 = fsin t3", "Cannot select: t9: f32 = fsin t4", True),
        ("Cannot select: t12: f32 = fsin t3", "Cannot select: t12: f32 = fcos t3", False),
    ],
)
def test_messages_lose_their_paths_and_numbers(one, other, same):
    assert (crash(one) == crash(other)) is same


def test_timeouts_are_alike_and_unlike_crashes():
    assert crash("in llc", Failure.TIMEOUT) == crash("in opt", Failure.TIMEOUT) != crash("in llc")
