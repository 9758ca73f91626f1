import os
import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import pytest

from triage_bot.records.execution import Cap, Command
from triage_bot.sandbox.runner import RunOptions, open_runner


@pytest.fixture(params=[True, False], ids=["sandbox", "no sandbox"])
def runner(request, project):
    options = RunOptions(jobs=2, sandboxed=request.param)
    with open_runner(project.checkout, project.build, options) as runner:
        yield runner


def shell(script, **fields):
    return Command(("sh", "-c", script), **fields)


def test_each_command_has_its_own_folder_and_its_own_end(runner):
    done = runner.run(
        [
            shell("./tools/a; cat; touch left", stdin=b"\xff", files={"tools/a": b"#!/bin/sh\necho a"}),
            shell("ls; echo said >&2; exit 3"),
            shell("echo begun; sleep 600", seconds=0.2),
            shell("sleep 600 & kill -SEGV $$"),
            shell("kill -9 $PPID"),
            Command(("no-such-tool",)),
            shell("command -v llc"),
        ]
    )  # fmt: skip
    assert [(each.status, each.stdout, each.stopped) for each in done] == [
        (0, b"a\n\xff", None),
        (3, b"", None),
        (-9, b"begun\n", Cap.TIME),
        (-11, b"", None),
        (-9, b"", None),
        (127, b"", None),
        (0, f"{runner.build}/bin/llc\n".encode(), None),
    ]
    assert done[1].stderr == b"said\n"


def test_no_more_than_the_jobs_run_at_a_time_and_equal_commands_once(runner):
    script = "date +%s.%N; sleep 0.05; date +%s.%N # {}"
    done = runner.run([shell(script.format(number % 6)) for number in range(12)])
    spans = {tuple(map(float, each.stdout.split())) for each in done}
    assert len(spans) == 6
    assert all(sum(start <= at < end for start, end in spans) <= 2 for at, _ in spans)


def test_every_filecheck_call_is_recorded_though_the_first_fails(runner):
    text = (
        "; RUN: echo one | FileCheck %s\n"
        "; RUN: echo two > %t && FileCheck %s \\\n"
        "; RUN:   --input-file=%t && echo 'a | FileCheck b' | FileCheck %s\n"
        "; CHECK: two\n"
    )
    run = runner.lit("llvm/test/New/a.ll", text, record="on failure")
    assert [(each.run_line, each.text, each.passed) for each in run.outputs] == [
        (1, "one\n", False),
        (2, "two\n", True),
        (2, "a | FileCheck b\n", False),
    ]
    assert (run.failed, runner.lit("llvm/test/New/a.ll", text).code) == (True, "FAIL")


def test_tests_scripts_and_commands_are_all_behind_the_guards(runner, tmp_path, monkeypatch):
    """Without the sandbox, each probe gets through."""
    monkeypatch.setenv("ASAN_OPTIONS", "canary")  # one of the few that lit hands on
    (tmp_path / "secret").write_text("canary")
    probes = [
        '[ "$ASAN_OPTIONS" = canary ]',
        f"grep -q canary {tmp_path}/secret",
        f"test -r {runner.checkout}/.git/config",
        f"touch {runner.checkout}/llvm/test/new",
        f"touch {runner.build}/bin/new",
    ]
    probe = "".join(f"{each} && printf y || printf n\n" for each in probes)
    (runner.checkout / "probe.sh").write_text(probe)
    command = f"sh {runner.checkout}/probe.sh"
    (runner.checkout / "script.py").write_text(
        f"import os, sys; os.system('{command} > ' + sys.argv[1])"
    )
    path, text = "llvm/test/a.ll", f"; RUN: {command} | FileCheck %s\n"
    answers = [
        runner.lit(path, text, record="always").outputs[0].text,
        runner.update("script.py", path, text, {}).text,
        runner.run([shell(command)])[0].stdout.decode(),
    ]
    assert answers == [("n" if runner.options.sandboxed else "y") * len(probes)] * 3


def test_a_program_elsewhere_is_mounted_without_its_neighbours(project, tmp_path):
    program = tmp_path / "home/alive-tv"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nls "${0%/*}"\n')
    program.chmod(0o755)
    program.with_name("secret").write_text("")
    with open_runner(project.checkout, project.build, RunOptions(programs=(program,))) as runner:
        assert runner.run([Command((str(program),))])[0].stdout == b"alive-tv\n"


def test_later_work_waits_for_a_free_job_but_not_for_the_last_test(runner):
    order, done = [], threading.Event()

    def fix(name):
        order.append(name)
        if name == "long":
            return done.wait(30)
        return runner.later(lambda: order.append(f"check {name}") or done.set(), -len(order))

    gate = threading.Barrier(3)
    runner.map(lambda _: gate.wait(30), "ab")  # until all tests are in the queue
    results = runner.map(fix, ["long", "a", "b"])
    gate.wait(30)
    waited, *checks = results
    assert waited and [check() for check in checks]
    assert [each for each in order if each != "long"][:3] == ["a", "b", "check b"]


def test_a_spent_budget_starts_nothing(project):
    with open_runner(project.checkout, project.build, RunOptions(budget_seconds=0)) as runner:
        assert runner.run([shell("true")])[0].stopped is Cap.BUDGET


def test_leaving_does_not_wait_for_work_of_our_own(project):
    started, release = threading.Event(), threading.Event()
    with open_runner(project.checkout, project.build, RunOptions(jobs=1)) as runner:
        results = runner.map(lambda _: started.set() or release.wait(600), range(2))
        started.wait()
    release.set()
    assert next(results)
    with pytest.raises(CancelledError):
        next(results)


def test_a_locked_folder_is_removed_and_no_link_followed(tmp_path):
    """Root is first stripped of its right to ignore permissions."""
    (tmp_path / "scratch/a/b").mkdir(parents=True)
    (tmp_path / "checkout").mkdir(mode=0o555)
    (tmp_path / "scratch/a/link").symlink_to(tmp_path / "checkout")
    (tmp_path / "scratch/a").chmod(0)
    plain_user = [] if os.geteuid() else ["setpriv", "--bounding-set=-all"]
    code = (
        "import os, sys, pathlib; from triage_bot.sandbox.workers import *;"
        " from triage_bot.sandbox.process import Limits;"
        " Worker(Process(['true'], os.environ, Limits()), pathlib.Path(sys.argv[1])).close()"
    )
    subprocess.run([*plain_user, sys.executable, "-c", code, tmp_path / "scratch"], check=True)
    left = {each.name: each.stat().st_mode & 0o777 for each in tmp_path.iterdir()}
    assert left == {"checkout": 0o555}
