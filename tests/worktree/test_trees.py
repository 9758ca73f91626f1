import pytest

from triage_bot.errors import TriageError
from triage_bot.worktree.saved import Saved
from triage_bot.worktree.trees import find_checkout, is_in_suite, require_build


def configure(build, checkout):
    (build / "bin").mkdir(parents=True)
    (build / "CMakeCache.txt").write_text(f"A:B=c\nCMAKE_HOME_DIRECTORY:INTERNAL={checkout}/llvm\n")
    return build


@pytest.mark.parametrize("place", ["llvm-project/build", "llvm-project/build/debug", "beside"])
def test_the_build_is_found_from_a_subfolder(desk, tmp_path, monkeypatch, place):
    desk.triage()
    build = configure(tmp_path / place, desk.root)
    configure(tmp_path / "of-another", tmp_path / "another")
    monkeypatch.chdir(desk.root / "llvm/test/X86")
    assert require_build(find_checkout(None), "fix") == build


def test_the_checkout_is_found_from_a_build_elsewhere(desk, tmp_path, monkeypatch):
    desk.triage()
    (tmp_path / ".git").mkdir()  # such as a home folder kept in git
    build = configure(tmp_path / "far/away", desk.root)
    monkeypatch.chdir(tmp_path)
    assert find_checkout(None, build) == desk.root
    monkeypatch.chdir(build / "bin")
    assert (find_checkout(None), require_build(desk.root, "fix")) == (desk.root, build)


def test_of_two_builds_the_user_chooses_once(desk):
    desk.triage()
    debug, release = (configure(desk.root / name, desk.root) for name in ("debug", "release"))
    with pytest.raises(TriageError, match=f"choose one of {debug}, {release}"):
        require_build(desk.root, "fix")
    Saved(desk.root).keep("{}", release)
    assert require_build(desk.root, "fix") == release


def test_a_log_saved_in_a_suite_is_no_test(desk, triage_bot):
    desk.triage()
    suite = desk.root / "llvm/test"
    (suite / "lit.cfg.py").touch()
    (suite / "lit.log").write_text("FAIL: LLVM :: a.ll (1 of 1)\n# RUN: at line 1\n; RUN: llc\n")
    assert not is_in_suite(suite / "lit.log")
    assert is_in_suite(suite / "X86/add.ll")
    done = triage_bot("replay", "X86", cwd=suite)
    assert (done.returncode, "triage-bot fix X86" in done.stderr) == (2, True)
