import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from triage_bot.records.triage import Fix
from triage_bot.worktree.saved import Saved

BOT = shlex.join([sys.executable, "-m", "triage_bot"])
PLAIN = {"X86/add.ll", "X86/sub.ll", "ARM/add.ll"}


def test_each_apply_is_undone_in_turn(desk, triage_bot):
    desk.triage()
    done = triage_bot("apply", cwd=desk.root / "llvm/test")
    assert (done.returncode, desk.fixed()) == (0, PLAIN)
    assert "wrong (wrong.ll)" in done.stderr
    assert "suspicious (table.ll, fence.ll)" in done.stderr
    done = triage_bot("apply", "--only", "table.ll", "--only", "sub.ll", cwd=desk.root)
    assert "1 already had" in done.stderr
    assert desk.fixed() == {*PLAIN, "ARM/table.ll"}
    for left in (PLAIN, set()):
        triage_bot("apply", "--undo", cwd=desk.root)
        assert desk.fixed() == left
    assert "nothing to undo" in triage_bot("apply", "--undo", cwd=desk.root).stderr


@pytest.mark.parametrize("text", ["; RUN: é\r\n; CHECK: old\r\n", "\ufeff; CHECK: old"])
def test_line_ends_and_modes_are_kept(desk, triage_bot, tmp_path, text):
    desk.triage(text=lambda name: text)
    (file := desk.root / "llvm/test/X86/add.ll").chmod(0o750)
    folder = desk.output_dir(tmp_path / "out")
    (Saved(desk.root).folder / "triage.json").unlink()
    triage_bot("apply", "--from", folder, "--checkout", desk.root)
    assert (desk.fixed(), file.stat().st_mode & 0o777) == (PLAIN, 0o750)


@pytest.mark.parametrize("undo", [[], ["--undo"]])
def test_a_file_that_changed_since_is_refused_by_name(desk, triage_bot, undo):
    desk.triage(text=lambda name: "; CHECK: old\n" + "far from the diff\n" * 9)
    if undo:
        triage_bot("apply", cwd=desk.root)
    before = desk.fixed()
    file = desk.root / "llvm/test/X86/sub.ll"
    original = file.read_text()
    file.write_text(f"{original}; mine\n")
    done = triage_bot("apply", *undo, cwd=desk.root)
    assert done.returncode == 2
    assert "llvm/test/X86/sub.ll" in done.stderr
    file.write_text(original)
    assert desk.fixed() == before
    file.write_text("mine")
    assert triage_bot("apply", *undo, "--skip", "sub.ll", cwd=desk.root).returncode == 0
    assert file.read_text() == "mine"
    file.write_text(original)
    assert desk.fixed() == ({"X86/sub.ll"} if undo else PLAIN - {"X86/sub.ll"})


def test_a_full_disk_changes_nothing(desk, tmp_path):
    desk.triage(text=lambda name: "; CHECK: old\n" + "; filler\n" * 4000)
    # The six tests fill 216 kB of the disk, which leaves room to write only some of them.
    disk = ["bwrap", "--dev-bind", "/", "/", "--bind", desk.root, tmp_path / "real"]
    disk += ["--size", "300000", "--tmpfs", desk.root / "llvm"]
    script = f"cp -R ../real/llvm . && {BOT} apply; diff -r llvm ../real/llvm"
    done = desk.shell(script, *disk)
    assert (done.returncode, done.stdout) == (0, "")
    assert ".ll: No space left on device" in done.stderr
    assert Saved(desk.root).applied() == []


def test_a_file_that_cannot_be_replaced_puts_the_others_back(desk):
    desk.triage()
    last = desk.root / "llvm/test/ARM/add.ll"
    done = desk.shell(f"{BOT} apply", "bwrap", "--dev-bind", "/", "/", "--ro-bind", last, last)
    assert (done.returncode, desk.fixed()) == (2, set())
    assert "ARM/add.ll" in done.stderr


def _start_and_wait_for_the_first_file(desk):
    desk.triage({f"T/{n:03}.ll": Fix() for n in range(400)})
    process = subprocess.Popen([*shlex.split(BOT), "apply"], cwd=desk.root, start_new_session=True)
    first = desk.root / "llvm/test/T/000.ll"
    while process.poll() is None and "new" not in first.read_text():
        time.sleep(0)
    return process, psutil.Process(process.pid).children()


def test_killed_half_way_it_still_changes_all(desk):
    process, children = _start_and_wait_for_the_first_file(desk)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    while any(_alive(child) for child in children):
        time.sleep(0.01)
    assert len(desk.fixed()) == 400


def _alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_what_a_power_cut_left_half_done_can_be_undone(desk, triage_bot):
    desk.triage()
    triage_bot("apply", cwd=desk.root)
    path = "llvm/test/X86/sub.ll"
    (desk.root / path).write_text(desk.old[path])
    assert triage_bot("apply", "--undo", cwd=desk.root).returncode == 0
    assert desk.fixed() == set()


def test_a_link_in_a_tests_place_is_not_followed(desk, triage_bot, tmp_path):
    desk.triage()
    file, outside = desk.root / "llvm/test/X86/sub.ll", tmp_path / "outside"
    file.rename(outside)
    file.symlink_to(outside)
    assert "X86/sub.ll" in triage_bot("apply", cwd=desk.root).stderr
    assert "old" in outside.read_text()


def test_undo_reaches_past_a_later_apply_that_it_is_not_to_touch(desk, triage_bot):
    desk.triage()
    triage_bot("apply", cwd=desk.root)
    triage_bot("apply", "--only", "table.ll", cwd=desk.root)
    triage_bot("apply", "--undo", "--only", "sub.ll", cwd=desk.root)
    assert desk.fixed() == {*PLAIN, "ARM/table.ll"} - {"X86/sub.ll"}
    triage_bot("apply", "--undo", "--skip", "table.ll", cwd=desk.root)
    assert desk.fixed() == {"ARM/table.ll"}
    assert triage_bot("apply", "--undo", "--skip", "table.ll", cwd=desk.root).returncode == 2


def test_json_of_no_test_is_still_json(desk, triage_bot):
    desk.triage()
    shown = triage_bot("show", "timeout", "--format=json", cwd=desk.root)
    assert json.loads(shown.stdout)["tests"] == []


def test_commands_at_once_take_turns(desk):
    desk.triage()
    with Saved(desk.root).locked():
        both = [subprocess.Popen([*shlex.split(BOT), "apply"], cwd=desk.root) for _ in range(2)]
        waiting = f":{desk.root.stat().st_ino} "
        while Path("/proc/locks").read_text().count(waiting) < 3:
            assert [each.poll() for each in both] == [None, None]
            time.sleep(0.02)
        assert desk.fixed() == set()
    assert [each.wait() for each in both] == [0, 0]
    assert (desk.fixed(), len(Saved(desk.root).applied())) == (PLAIN, 1)


@pytest.mark.parametrize("save", ["echo mine > $f", "echo mine > $f~; mv $f~ $f"])
def test_an_editors_save_after_the_check_is_kept(desk, triage_bot, tmp_path, save):
    desk.triage()
    file = desk.root / "llvm/test/X86/sub.ll"
    # `apply` runs git between its check and its writing.
    (git := tmp_path / "git").write_text(f'#!/bin/sh\nf={file}; {save}\n{shutil.which("git")} "$@"')
    git.chmod(0o755)
    done = triage_bot("apply", cwd=desk.root, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (done.returncode, file.read_text()) == (2, "mine\n")
    assert "changed since the triage: llvm/test/X86/sub.ll" in done.stderr
    file.write_text(desk.old["llvm/test/X86/sub.ll"])
    assert (desk.fixed(), Saved(desk.root).applied()) == (set(), [])


def test_what_an_earlier_release_kept_still_opens(desk, triage_bot):
    """released/ is what release 4cfbc3e wrote for `fix` and then `apply --only a.ll`."""
    released, saved = Path(__file__).with_name("released"), Saved(desk.root)
    shutil.copytree(released / "state", saved.folder)
    shutil.copytree(released / "tests", tests := desk.root / "llvm/test/T")
    assert "Applied." in triage_bot("show", "a.ll", cwd=desk.root).stdout
    shown = json.loads(triage_bot("show", "--format=json", cwd=desk.root).stdout)
    assert _holds(shown, json.loads((saved.folder / "triage.json").read_text()))
    triage_bot("apply", "--undo", cwd=desk.root)
    triage_bot("apply", "--only", "b.ll", cwd=desk.root)
    checks = [(tests / name).read_text().splitlines()[-1] for name in ("a.ll", "b.ll")]
    assert checks == ["; CHECK: add r1, 1", "; CHECK: add r1, 2"]


def _holds(new, old):
    if isinstance(old, dict):
        return all(_holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return all(_holds(*pair) for pair in zip(new, old, strict=True))
    return new == old
