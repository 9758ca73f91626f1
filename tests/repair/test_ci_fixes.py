import pytest

from tests.fake_github.fixtures import FIXED, STALE, TEST, TEST_NAME, claims, diff
from triage_bot.pipeline import resolve
from triage_bot.records.triage import Compiler, FailingTest, Failure, FixState, Triage, Verdict
from triage_bot.repair.ci_fixes import CiRepairer, read_ci_fixes

SOURCE = "llvm/lib/Lowering.cpp"


@pytest.fixture
def fix_from(tmp_path):
    for path, text in {TEST: STALE, SOURCE: "int x;\n"}.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)

    def fix(*artifacts, text=STALE, path=TEST, failure=Failure.MISMATCH, **options):
        (tmp_path / TEST).write_text(text)
        found = read_ci_fixes(artifact["triage.json"].encode() for artifact in artifacts)
        triage = Triage(tests=(FailingTest(TEST_NAME, path, failure=failure),))
        triage = resolve(triage, repairer=CiRepairer(tmp_path, found, **options))
        assert triage.compiler is Compiler.CI
        assert (tmp_path / TEST).read_text() == text
        return triage.tests[0].fix

    return fix


def test_only_the_change_is_taken_from_a_claim(fix_from):
    said = {"review": "suspicious", "reasons": ["EVIL"], "command": "EVIL", "by": ["EVIL"]}
    fix = fix_from(claims(diff().replace(" @@ define", " @@ EVIL"), **said))
    assert (fix.state, fix.review, fix.diff) == (FixState.VERIFIED, Verdict.MECHANICAL, diff())
    assert fix.by == ("update_llc_test_checks.py",)
    assert "EVIL" not in repr(fix)


def test_the_verdict_is_our_own(fix_from):
    patch = diff(after=FIXED.replace("add.s32", "sub.s32"))
    assert fix_from(claims(patch, review="mechanical")).review is not Verdict.MECHANICAL


_LINK = "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+/etc\n"
_NO_CHECKS = "".join(line for line in STALE.splitlines(True) if "CHECK-NEXT" not in line)
_REFUSED = {
    "source": (diff("int x;\n", "int y;\n", SOURCE), "other than the failing test"),
    "and source": (diff() + diff("int x;\n", "int y;\n", SOURCE), "other than the failing test"),
    "and a link": (diff() + _LINK, "other than the failing test"),
    "mode": (diff().replace("\nindex", "\nold mode 100644\nnew mode 100755\nindex"), "file's text"),
    "RUN": (diff(after=FIXED.replace("| FileCheck %s", "| FileCheck %s; id")), "RUN line"),
    "RUN in a check": (diff(after=FIXED.replace("ret;", "ret; RUN: id")), "RUN line"),
    "XFAIL": (diff(after=f"; XFAIL: *\n{STALE}"), "lit's directives"),
    "input": (diff(after=FIXED.replace("%a, 1", "%a, 2")), "test's input"),
    "coverage": (diff(after=_NO_CHECKS), "deletes"),
    "other commit": (diff(STALE.replace("%r4", "%r9"), FIXED), "does not apply"),
    "cut": (diff()[:-40], "not a diff"),
    "prose": ("trust me", "other than the failing test"),
    "none": (None, "other than the failing test"),
}


@pytest.mark.parametrize(("patch", "cause"), _REFUSED.values(), ids=_REFUSED)
def test_a_patch_that_does_more_than_mend_checks_is_refused(fix_from, patch, cause):
    fix = fix_from(claims(patch))
    assert (fix.state, fix.diff) == (FixState.ERROR, None)
    assert cause in fix.reasons[0]


BY_HAND = "; RUN: llc < %s | FileCheck %s\n; CHECK: op0 r1\n" + "".join(
    f"; CHECK-NEXT: op{number} r1\n" for number in range(1, 10)
)


@pytest.mark.parametrize(
    "after",
    [BY_HAND.partition("; CHECK-NEXT")[0], BY_HAND.replace("CHECK-NEXT: op5", "CHECK: op5")],
    ids=["nine of ten dropped", "one relaxed"],
)
def test_with_no_output_to_judge_by_any_lost_or_relaxed_check_counts(fix_from, after):
    fix = fix_from(claims(diff(BY_HAND, after)), text=BY_HAND)
    assert (fix.state, fix.diff) == (FixState.ERROR, None)


def test_a_hand_written_check_that_was_rewritten_is_suspicious_whatever_ci_says(fix_from):
    verdicts = [
        fix_from(claims(diff(BY_HAND, after), review="mechanical"), text=BY_HAND).review
        for after in (BY_HAND.replace("op5", "other"), BY_HAND.replace("r1", "r2"))
    ]
    assert verdicts[0] is Verdict.SUSPICIOUS and verdicts[1] is not Verdict.SUSPICIOUS


def test_run_lines_that_ci_could_not_run_are_quoted_from_the_test(fix_from):
    conditional = "; RUN: %if ptxas %{ ptxas %s %}\n"
    said = ["line 2: EVIL", f"line {STALE.count(chr(10)) + 1}: EVIL", "EVIL"]
    patch = diff(STALE + conditional, FIXED + conditional)
    fix = fix_from(claims(patch, not_run=said), text=STALE + conditional)
    assert [line.partition(": ")[2] for line in fix.not_run] == ["%if ptxas %{ ptxas %s %}"]
    assert fix.unmet_conditions == ("ptxas",)


def test_a_counterexample_is_believed_and_a_proof_is_not(fix_from):
    def behaviour(**said):
        function = {"name": "add", "run_line": 2, "by": "qemu", "reason": "EVIL", **said}
        return fix_from(claims(diff(), semantics={"functions": [function]}))

    example = {"arguments": ["i32 1"], "expected": "i32 2", "actual": "i32 0", "command": "EVIL"}
    fix = behaviour(status="wrong", counterexample=example)
    assert (fix.miscompiled, fix.review, fix.command) == (True, Verdict.SUSPICIOUS, None)
    assert "i32 0" in repr(fix.semantics) and "EVIL" not in repr(fix)
    assert not behaviour(status="wrong", name="absent").miscompiled
    assert behaviour(status="proved").semantics == fix_from(claims(diff())).semantics


def test_a_report_cannot_pass_source_code_off_as_the_test(fix_from):
    fix = fix_from(claims(diff("int x;\n", "int x;\n\n", SOURCE)), path=SOURCE)
    assert (fix.state, fix.diff) == (FixState.ERROR, None)


def test_a_crash_is_not_fixed_by_new_checks(fix_from):
    assert fix_from(claims(diff()), failure=Failure.CRASH).state is FixState.NOT_TRIED


def test_other_states_are_told_in_our_words(fix_from):
    fix = fix_from(claims(diff(), state="withheld", reasons=["EVIL"]))
    assert (fix.state, fix.diff, fix.command) == (FixState.WITHHELD, None, None)
    assert "EVIL" not in repr(fix)


def test_one_jobs_fix_counts_over_anothers_error(fix_from):
    assert fix_from(claims(diff()), claims(None, state="error")).state is FixState.VERIFIED


def test_the_time_budget_ends_the_checking(fix_from):
    assert fix_from(claims(diff()), deadline=0).state is FixState.NOT_TRIED


@pytest.mark.parametrize(
    "document",
    [
        "",
        "[" * 100_000,
        claims(diff())["triage.json"].replace('"schema": 1', '"schema": 2'),
        claims(diff(), state="perfect")["triage.json"],
    ],
    ids=["empty", "deep", "newer", "state"],
)
def test_a_document_off_the_schema_holds_no_claims(document):
    assert read_ci_fixes([document.encode()]) == {}
