import pytest

from tests.fake_github.fixtures import FIXED, STALE, TEST, TEST_NAME, claims, diff
from triage_bot.model import Compiler, FailingTest, Failure, FixState, Triage, Verdict
from triage_bot.pipeline import resolve
from triage_bot.repair.ci_fixes import CiRepairer, read_ci_fixes

SOURCE = "llvm/lib/Lowering.cpp"


@pytest.fixture
def fix_from(tmp_path):
    for path, text in {TEST: STALE, SOURCE: "int x;\n"}.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)

    def fix(*artifacts, path=TEST, failure=Failure.MISMATCH, **options):
        found = read_ci_fixes(artifact["triage.json"].encode() for artifact in artifacts)
        triage = Triage(tests=(FailingTest(TEST_NAME, path, failure=failure),))
        triage = resolve(triage, repairer=CiRepairer(tmp_path, found, **options))
        assert triage.compiler is Compiler.CI
        assert (tmp_path / TEST).read_text() == STALE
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
