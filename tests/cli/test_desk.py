import json
import os
import shlex
import subprocess
import sys

from tests import samples

BOT = [sys.executable, "-m", "triage_bot"]


def test_the_inner_loop(triage_bot, project):
    folder = project.checkout / "llvm/test/CodeGen"
    assert "no triage yet" in triage_bot("show", cwd=folder).stderr
    fixed = triage_bot("fix", "NVPTX", "--build", project.build, cwd=folder)
    assert "triage-bot apply" in fixed.stdout
    (project.build / "bin").rename(project.build / "away")  # so that no compiler can run
    assert triage_bot("show", cwd=folder).stdout == fixed.stdout
    shown = triage_bot("show", "NVPTX/scale.ll", "--full", cwd=folder).stdout
    assert "\n+; " in shown
    assert "pick.ll" not in shown
    narrowed = json.loads(triage_bot("show", "pick.ll", "--format=json", cwd=folder).stdout)
    assert [cause["tests"] for cause in narrowed["causes"]] == [[narrowed["tests"][0]["name"]]]
    triage_bot("apply", "--skip", "pick.ll", cwd=folder)
    assert "pick.ll" not in project.git("status", "--porcelain")
    triage_bot("apply", cwd=folder)
    (project.build / "away").rename(project.build / "bin")
    assert project.lit().returncode == 0
    for _ in range(2):
        triage_bot("apply", "--undo", cwd=folder)
    assert project.git("status", "--porcelain") == ""


def test_an_apply_that_applied_nothing_suggests_no_undo(triage_bot, project):
    (project.checkout / "llvm/test/bad.ll").write_text("; RUN: false\n")
    options = ("--apply", "--no-semantics", "--build", project.build)
    for test, suggests in (("CodeGen/NVPTX/scale.ll", True), ("bad.ll", False)):
        done = triage_bot("fix", f"llvm/test/{test}", *options, cwd=project.checkout)
        assert (done.returncode, "--undo" in done.stdout) == (0, suggests)


def test_a_closed_standard_output_does_not_stop_apply(project, tmp_path):
    (tmp_path / "lit.log").write_text(project.lit("-v").stdout)
    reader, writer = os.pipe()
    os.close(reader)
    command = [*BOT, "replay", tmp_path / "lit.log", "--build", project.build, "--apply"]
    done = subprocess.run(command, cwd=project.checkout, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert b"Traceback" not in done.stderr
    assert project.lit().returncode == 0


def test_a_latin_1_terminal_gets_escapes_and_json_stays_utf_8(tmp_path):
    log = samples.log({"LLVM :: 測試.ll": samples.external(samples.mismatch())}).encode()
    env = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    text, document = (
        subprocess.check_output([*BOT, "replay", "-", *more], input=log, env=env, cwd=tmp_path)
        for more in ([], ["--format=json"])
    )
    assert rb"\u6e2c\u8a66.ll" in text
    assert json.loads(document)["tests"][0]["name"] == "LLVM :: 測試.ll"


def test_a_full_disk_leaves_no_half_file_and_names_it(tmp_path):
    (tmp_path / "lit.log").write_text(samples.log(samples.TWO))
    (out := tmp_path / "out").mkdir()
    script = f"{shlex.join(BOT)} replay lit.log --output-dir out >/dev/null; ls -A out"
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "12288", "--tmpfs", out]
    done = subprocess.run(
        [*small, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stderr == "triage-bot: out/report.html: No space left on device\n"
    assert done.stdout.split() == ["comment.md", "triage.json"]


def test_a_home_that_cannot_be_written_costs_only_a_warning(triage_bot, project, tmp_path):
    (tmp_path / "file").touch()
    env = {"XDG_STATE_HOME": str(tmp_path / "file")}
    done = triage_bot("replay", "-", stdin=samples.log(samples.TWO), cwd=project.checkout, env=env)
    assert (done.returncode, "2 tests fail" in done.stdout) == (0, True)
    assert done.stderr.startswith("Not saved")
