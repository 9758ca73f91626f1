import pytest

from triage_bot.errors import TriageError
from triage_bot.worktree.selection import Selection

PLAIN = {"X86/add.ll", "X86/sub.ll", "ARM/add.ll"}


@pytest.mark.parametrize(
    ("only", "skip", "suspicious", "expected"),
    [
        ([], [], False, PLAIN),
        ([], [], True, {*PLAIN, "ARM/table.ll", "ARM/fence.ll"}),
        (["table.ll"], [], False, {"ARM/table.ll"}),
        (["LLVM :: ARM/table.ll"], [], False, {"ARM/table.ll"}),
        (["add.ll"], [], False, {"X86/add.ll", "ARM/add.ll"}),
        (["llvm/test/X86/add.ll"], [], False, {"X86/add.ll"}),
        (["ARM"], [], False, {"ARM/add.ll"}),
        (["ARM/t*"], [], False, set()),
        (["*.ll"], ["X86/"], True, {"ARM/add.ll", "ARM/table.ll", "ARM/fence.ll"}),
        (["1"], ["mechanical"], False, {"X86/sub.ll"}),
        (["2"], [], False, {"ARM/add.ll"}),
        (["suspicious"], ["fence.ll"], False, {"ARM/table.ll"}),
        (["wrong.ll"], [], False, set()),
        (["wrong"], [], True, set()),
        (["wrong.ll"], [], True, {"X86/wrong.ll"}),
    ],
)
def test_which_fixes_are_taken(desk, only, skip, suspicious, expected):
    selection = Selection(desk.triage().result, desk.root)
    taken, _ = selection.fixes(only, skip, include_suspicious=suspicious)
    assert {test.name.removeprefix("LLVM :: ") for test in taken} == expected


def test_a_path_counts_from_the_current_folder(desk, monkeypatch):
    selection = Selection(desk.triage().result, desk.root)
    monkeypatch.chdir(desk.root / "llvm/test/ARM")
    assert [test.name for test in selection.tests(["add.ll", "../X86/sub.ll"])] == [
        "LLVM :: X86/sub.ll",
        "LLVM :: ARM/add.ll",
    ]
    assert len(selection.tests(["."])) == 3


@pytest.mark.parametrize(("what", "cause"), [("3", "no cause 3"), ("dd.ll", "no test matches")])
def test_what_matches_nothing_is_an_error(desk, what, cause):
    with pytest.raises(TriageError, match=cause):
        Selection(desk.triage().result, desk.root).tests([what])


def test_no_patch_holds_wrong_code(desk):
    patch = desk.triage().result.patch(include_suspicious=True)
    assert "table.ll" in patch
    assert "wrong.ll" not in patch
