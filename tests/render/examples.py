"""A made-up triage and a made-up review, each with one test of every sort."""

from dataclasses import fields, is_dataclass, replace
from enum import Enum

from triage_bot.parsers.records import BuildError, Kind, Totals
from triage_bot.records.review import (
    ChangedFunction,
    DiffReview,
    FileStatus,
    LineCounts,
    Remark,
    ReviewedTest,
    Row,
    TargetTotal,
)
from triage_bot.records.triage import (
    HAND_EDIT,
    Behaviour,
    Cause,
    Check,
    Compiler,
    Counterexample,
    Crash,
    FailingTest,
    Failure,
    Fix,
    FixState,
    FunctionBehaviour,
    HeldTo,
    Instructions,
    Method,
    Origin,
    OtherFailure,
    Reduced,
    RepeatedEdit,
    Semantics,
    Triage,
    Verdict,
)

FOLDER = "llvm/test/A"
AGAIN = "build/bin/llc -O2 < llvm/test/A/wrong.ll"
SOURCE = "define i32 @f(i16 %a, i1 %b) {\n  ret i32 6\n}"
WRONG = FunctionBehaviour(
    "f", 2, Behaviour.WRONG, Method.NATIVE, 3,
    counterexample=Counterexample(("i16 2", "i1 true"), "i32 6", "i32 0", AGAIN, source=SOURCE), line=7, target="x86-64",
)  # fmt: skip
TESTED = FunctionBehaviour("g", 2, Behaviour.TESTED, Method.QEMU, 24)
UNCHECKED = FunctionBehaviour("h", 2, Behaviour.UNCHECKED, reason="uses atomics")
DIFFERS = FunctionBehaviour(
    "d", 2, Behaviour.UNCHECKED, counterexample=Counterexample(("i8 1",), "i8 2", "i8 3"), reference=HeldTo.OLD_CODE,
)  # fmt: skip
HUNKS = "@@ -1 +1 @@ g\n-old in g\n+new in g\n@@ -9 +9 @@ h\n-old in h\n+new in h\n"
EDIT = RepeatedEdit("`Folded Spill` → `Spill`", 1131, (f"{FOLDER}/partial.ll",), "-a\n+b")


def diff_of(path, body="@@ -1,2 +1,2 @@\n kept\n-; CHECK: old\n+; CHECK: new\n"):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{body}"


def failing(name, *kinds, **rest):
    path = f"{FOLDER}/{name}.ll"
    checks = tuple(Check(path, 3, "CHECK", kind, "not found", "f", "a", "b") for kind in kinds)
    rest = {"failure": Failure.MISMATCH, "checks": checks} | rest
    return FailingTest(f"LLVM :: A/{name}.ll", path, **rest)


def fixed(name, review=Verdict.CHANGED, *kinds, **rest):
    test = failing(name, *kinds)
    rest = {"command": f"update.py build/bin/llc {test.path}", "diff": diff_of(test.path)} | rest
    return replace(test, fix=Fix(FixState.VERIFIED, review, **rest))


def of(*tests):
    return Triage(tests=tests, causes=tuple(Cause(f"cause {t.name}", (t.name,)) for t in tests))


def _cause(title, *names, **rest):
    return Cause(title, tuple(f"LLVM :: A/{name}.ll" for name in names), **rest)


_CRASH = failing(
    "crashed", failure=Failure.CRASH, message="LLVM ERROR", crash=Crash("DAG->DAG Selection", "sine"),
    elsewhere=(OtherFailure(("Windows",), Failure.TIMEOUT),),
)  # fmt: skip
TRIAGE = Triage(
    totals=Totals(1200, 3, 10),
    tests=(
        fixed("renumbered", Verdict.MECHANICAL, Kind.NEXT, not_run=("line 3: ...",), unmet_conditions=("ptxas",)),
        fixed("tested", semantics=Semantics(Behaviour.TESTED, (TESTED,)), added_prefixes=("SM90",)),
        fixed("partial", semantics=Semantics(Behaviour.PARTIAL, (TESTED, UNCHECKED)), hunks=HUNKS),
        fixed("by-hand", by=(HAND_EDIT,), command=None, reasons=("adds `nsw`",)),
        fixed("longer", Verdict.SUSPICIOUS, Kind.NEXT, Kind.DAG, reasons=("`brx.idx` 2 → 0",), hunks=HUNKS),
        fixed("old-bug", Verdict.SUSPICIOUS, semantics=Semantics(Behaviour.WRONG, (replace(WRONG, old_code_too=True),))),
        fixed("wrong", Verdict.SUSPICIOUS, semantics=Semantics(Behaviour.WRONG, (TESTED, WRONG))),
        _CRASH,
        failing("lucky", Kind.NOT, origin=Origin.FLAKY, origin_evidence="passed on a rerun"),
        failing("ungrouped", Kind.DAG, hints=("a new predicate",)),
    ),
    causes=(
        _cause(
            "Crash: Cannot select: f32 = fsin", "crashed", command="build/bin/llc a.ll",
            message="Cannot select: f32 = fsin", reduced=Reduced("define void @sine()\n", "build/bin/llc -O0"),
        ),
        _cause("registers", "renumbered", "longer", "lucky", example="-a\n+b", files=("ISel.cpp",)),
        _cause("shifts", "tested", "partial", "by-hand", "old-bug", "wrong"),
    ),
    compiler=Compiler.LOCAL,
    edits=(EDIT,),
)  # fmt: skip
WITH_BUILD_ERROR = replace(TRIAGE, build_errors=(BuildError("a.o", "error: no"),))


def _function(name, before, after, rows):
    return ChangedFunction(name, 2, "x86-64", 7, Instructions(before, after), rows)


_SAME = tuple(Row(f"same {n}", f"same {n}", folded=True) for n in range(6))
_CHANGED = (*_SAME, Row("addl %esi, %eax", "subl %esi, %eax"), Row(None, "retq"))
REVIEW = DiffReview(
    tests=(
        ReviewedTest(
            f"{FOLDER}/wrong.ll", Verdict.SUSPICIOUS, semantics=Semantics(Behaviour.WRONG, (WRONG,)),
            functions=(_function("e", 3, 3, _CHANGED), _function("f", 11, 2, _CHANGED)), lines=LineCounts(0, 0, 6),
        ),
        ReviewedTest(f"{FOLDER}/lost.ll", Verdict.SUSPICIOUS, lost=(Remark("`init` loses its checks", 12, "init"),)),
        ReviewedTest(f"{FOLDER}/gone.ll", Verdict.SUSPICIOUS, FileStatus.DELETED, lost=(Remark("the test is deleted"),)),
        ReviewedTest(
            f"{FOLDER}/worse.ll", Verdict.SUSPICIOUS, worse=(Remark("`brx.idx` 2 → 0", 30, "table"),),
            functions=(_function("table", 29, 44, _CHANGED),), lines=LineCounts(0, 10, 4),
        ),
        ReviewedTest(f"{FOLDER}/plain.ll", Verdict.CHANGED, reasons=("adds `nsw`",), lines=LineCounts(0, 0, 2)),
        ReviewedTest(
            f"{FOLDER}/renamed.ll", Verdict.MECHANICAL, FileStatus.RENAMED, f"{FOLDER}/before.ll",
            functions=(_function("r", 6, 6, _SAME),), lines=LineCounts(78, 0, 0),
        ),
    ),
    causes=(Cause("tables", (f"{FOLDER}/worse.ll",)),),
    edits=(EDIT,),
    targets=(TargetTotal("x86-64", Instructions(1049, 1055)),),
    unread=((f"{FOLDER}/huge.ll", "it is too large"),),
)  # fmt: skip


def appended(value, text):
    """The same record, with `text` after each of its strings."""
    if is_dataclass(value):
        parts = {field.name: appended(getattr(value, field.name), text) for field in fields(value)}
        return replace(value, **parts)
    if isinstance(value, tuple):
        return tuple(appended(item, text) for item in value)
    keep = isinstance(value, Enum) or not isinstance(value, str) or value == HAND_EDIT
    return value if keep else value + text
