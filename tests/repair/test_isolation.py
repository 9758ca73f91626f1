"""A test costs only itself, and stopping leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

BAD = {
    "background": "sh -c 'sleep 9999 &'",
    "removes": "rm -f %S/g*.ll %S/Inputs",
    "overwrites": "rm %S/Inputs && mkdir %S/Inputs && echo wrong > %S/Inputs/text",
    "kills lit": "sh -c 'kill -9 $PPID'",
    "locks its folder": "chmod 0 %S/..",
}


@pytest.mark.parametrize("sandbox", [(), ("--no-sandbox",)], ids=["sandbox", "no sandbox"])
def test_bad_tests_cost_only_themselves(suite, sandbox):
    (suite.folder / "Inputs").mkdir()
    suite.write("Inputs/text", "right\n")
    good = [f"g{number}.ll" for number in range(4)]
    suite.write_stale(*good, runs="; RUN: grep -q right %S/Inputs/text\n")
    bad = [f"bad{number}.ll" for number in range(len(BAD))]
    for name, command in zip(bad, BAD.values(), strict=True):
        # The largest tests run first.
        suite.write_stale(name, runs=f"; RUN: {command}\n; {'-' * 100}\n")
    suite.commit()
    tests = suite.replay(suite.report_failing(*bad, *good), "-j1", "--timeout=4", *sandbox)
    assert [tests[name]["fix"]["state"] for name in good] == ["verified"] * 4
    assert "timeout" in tests["bad0.ll"]["fix"]["reasons"][0]
    assert suite.project.git("status", "--porcelain") == ""


def test_a_file_that_a_test_leaves_reaches_no_later_run(suite):
    """Each test fails if its file is there already, as from its own first run."""
    places = ["/tmp", "/dev/shm", f"{suite.project.build}/test", "%S/../../../.."]
    names = [f"t{number}.ll" for number in range(len(places))]
    for name, place in zip(names, places, strict=True):
        suite.write_stale(name, runs=f"; RUN: mkdir {place}/left\n")
    tests = suite.replay(suite.report_failing(*names), "-j1")
    assert [tests[name]["fix"]["state"] for name in names] == ["verified"] * len(places)


@pytest.mark.parametrize("sandbox", [(), ("--no-sandbox",)], ids=["sandbox", "no sandbox"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_stopping_leaves_no_process_and_no_folder(suite, tmp_path, sandbox, number):
    """The tests would run for ten minutes, and the command waits as long for them."""
    names = ("a.ll", "b.ll", "c.ll")
    suite.write_stale(*names, runs="; RUN: sh -c 'setsid sleep 600 & sleep 600'\n")
    (tmp_path / "log").write_text(suite.report_failing(*names))
    (tmp_path / "tmp").mkdir()
    options = ["--build", suite.project.build, "--timeout=600", "-j2", *sandbox]
    process = psutil.Popen(
        [sys.executable, "-m", "triage_bot", "replay", tmp_path / "log", *options],
        cwd=suite.project.checkout,
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    started = []
    try:
        while sum(map(_sleeps, started)) < 4:
            assert process.poll() is None
            time.sleep(0.05)
            started = process.children(recursive=True)
        process.send_signal(number)
        said = process.communicate(timeout=20)[1]
        _, alive = psutil.wait_procs([each for each in started if _sleeps(each)], timeout=2)
        assert [each for each in alive if _sleeps(each)] == []
    finally:
        for each in filter(psutil.Process.is_running, (process, *started)):
            each.kill()
    assert (process.returncode, said.strip()) == (128 + number, b"")
    assert list((tmp_path / "tmp").iterdir()) == []


def _sleeps(process):
    try:
        return process.name() == "sleep" and process.status() != "zombie"
    except psutil.NoSuchProcess:
        return False
