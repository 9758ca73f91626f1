"""Each guard holds, and the same probe gets through once that guard is taken away.

Every probe aims at files and a listener that the test itself sets up. Run as root, the tests
repeat as `nobody`.
"""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from triage_bot.errors import TriageError
from triage_bot.parsers.limits import MIB
from triage_bot.sandbox.bubblewrap import Sandbox
from triage_bot.sandbox.mounts import mounts_for
from triage_bot.sandbox.process import Limits, supervise

SMALL = Limits(seconds=60, memory=256 * MIB, disk=4 * MIB, output=MIB, processes=10)


@pytest.fixture(params=["own user", "nobody"])
def user(request, monkeypatch):
    if request.param == "nobody":
        if os.geteuid():
            pytest.skip("already unprivileged")
        monkeypatch.setattr(subprocess, "Popen", partial(subprocess.Popen, user="nobody"))
    return request.param


@pytest.fixture
def area(user):
    """A tree, and a home beside it, that anyone could write to."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        for path in ("", "tree", "tree/.git", "home"):
            Path(folder, path).mkdir(exist_ok=True)
            Path(folder, path).chmod(0o777)
        for secret in ("home/secret", "tree/.git/config"):
            Path(folder, secret).write_text("canary")
        yield Path(folder)


def probe(area, script, weaken=lambda command: command, env=None):
    command = Sandbox((area / "tree",), limits=SMALL).command(["bash", "-c", script], {}, "/tmp")
    return supervise(weaken(command), b"", env or {}, SMALL).returncode == 0


def swap(old, new=""):
    """Replaces a run of arguments."""

    def weaken(command):
        text = "\0".join(command)
        run = "\0" + old.replace(" ", "\0") + "\0"
        assert run in text
        return text.replace(run, "\0" + "".join(f"{word}\0" for word in new.split()), 1).split("\0")

    return weaken


FILL = "for n in 1 2 3 4 5 6 7 8 9 0 a b c d e f g h i j k l m n; do head -c 3M /dev/zero > {}/$n || exit 1; done"
GUARDS = {
    "home": ("grep canary {area}/home/secret", "--proc /proc", "--proc /proc --ro-bind {area}/home {area}/home"),
    "git config": ("grep canary {area}/tree/.git/config", "--tmpfs {area}/tree/.git --remount-ro {area}/tree/.git", ""),
    "checkout": ("touch {area}/tree/new", "--ro-bind {area}/tree", "--bind {area}/tree"),
    "root": ("touch /new", "--remount-ro /", ""),
    "dev": ("touch /dev/new", "--remount-ro /dev", ""),
    "tmp size": (FILL.format("/tmp"), f"--size {4 * MIB}", ""),
    "shm size": (FILL.format("/dev/shm"), f"--size {64 * MIB}", ""),
    "file size": ("head -c 8M /dev/zero > /dev/shm/big", f"--fsize={4 * MIB}", ""),
    "memory": ("dd if=/dev/zero of=/dev/null bs=300M count=1", f"--as={256 * MIB}:{4352 * MIB} --data={256 * MIB}", ""),
    "more addresses": ("ulimit -S -v hard && dd if=/dev/zero of=/dev/null bs=300M count=1", f"--data={256 * MIB}", ""),
    "user namespaces": ("unshare --user true", "--disable-userns", ""),
    "capabilities": ("! grep -q 'CapEff:.0*$' /proc/self/status", "--cap-drop ALL", "--cap-add ALL"),
    "session": ("read -a stat < /proc/self/stat; [ ${{stat[5]}} = 0 ]", "--new-session", ""),
}  # fmt: skip


@pytest.mark.parametrize("guard", GUARDS)
def test_guard(area, guard):
    script, old, new = (text.format(area=area) for text in GUARDS[guard])
    assert not probe(area, script)
    assert probe(area, script, swap(old, new))


def test_no_network(area):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = f"exec 3<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        assert not probe(area, script)
        assert probe(area, script, swap("--unshare-all", "--unshare-all --share-net"))


def test_the_launchers_variables_stay_outside(area, monkeypatch):
    monkeypatch.setenv("TOKEN", "canary")
    script = "cat /proc/1/environ /proc/self/environ | grep -a canary"
    assert Sandbox().run(["bash", "-c", script]).returncode == 1
    assert probe(area, script, env=os.environ)


@pytest.mark.parametrize(
    ("script", "cap", "limits"),
    [
        ("sleep 600", "time", Limits(seconds=0.5)),
        ("yes", "output", SMALL),
        ("for n in `seq 20`; do sleep 600 & done; wait", "processes", SMALL),
        ("for n in 1 2 3 4; do dd if=/dev/zero bs=200M count=1 | sleep 600 & done; wait", "memory", Limits(seconds=60, memory=256 * MIB)),
    ],
)  # fmt: skip
def test_a_cap_ends_the_run(user, script, cap, limits):
    done = Sandbox(limits=limits).run(["bash", "-c", script])
    assert (done.stopped, len(done.stdout) <= limits.output) == (cap, True)


def test_shared_memory_past_the_soft_limit_still_counts_in_the_total():
    fill = (
        "import mmap, time; m = mmap.mmap(-1, 160 << 20); m[::4096] = bytes(40960); time.sleep(60)"
    )
    argv = ["bash", "-c", 'ulimit -S -v hard && python3 -c "$0"', fill]
    assert Sandbox(limits=Limits(seconds=30, memory=64 * MIB)).run(argv).stopped == "memory"


@pytest.mark.parametrize(("limit", "flag"), [("as", "v"), ("fsize", "f")])
def test_a_lower_limit_of_the_callers_is_kept(limit, flag):
    code = f"""
from triage_bot.sandbox.bubblewrap import Limits, Sandbox
done = Sandbox(limits=Limits(memory=8 << 30, disk=8 << 30)).run(["bash", "-c", "ulimit -{flag}"])
print((done.stdout + done.stderr).decode())"""
    argv = ["prlimit", f"--{limit}={4 << 30}", sys.executable, "-c", code]
    assert subprocess.check_output(argv, text=True).strip() == str(4 << 20)


def test_no_child_outlives_the_run(user):
    script = "setsid sleep 600 >/dev/null 2>&1 & until pidof sleep >/dev/null; do :; done; echo; read; exit 0"
    with closing(Sandbox().start(["bash", "-c", script], {})) as process:
        process.exchange(b"", 60, one_line=True)
        started = [c for c in psutil.Process().children(recursive=True) if c.name() == "sleep"]
        assert process.exchange(b"\n", 60, one_line=False).returncode == 0
        _, alive = psutil.wait_procs(started, timeout=10)
    assert (len(started), [c for c in alive if c.status() != "zombie"]) == (1, [])


def test_standard_input_is_no_way_to_write_outside(user):
    assert Sandbox().run(["bash", "-c", "cat"], b"given").stdout == b"given"
    assert Sandbox().run(["bash", "-c", "[ -f /proc/self/fd/0 ]"], b"given").returncode == 1


def test_a_link_in_the_build_opens_only_the_tools_of_its_prefix(tmp_path):
    for file in ("home/bin/llc", "home/lib/x.so", "home/.ssh/key", "other/bin/notes"):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).write_text("")
    (tmp_path / "home/bin/llc").chmod(0o755)
    (tmp_path / "build/bin").mkdir(parents=True)
    for target in ("home/bin/llc", "home/.ssh/key", "other/bin/notes"):
        (tmp_path / "build/bin" / Path(target).name).symlink_to(tmp_path / target)
    opened = [p for p in mounts_for(tmp_path / "build").readable if p.is_relative_to(tmp_path)]
    assert opened == [tmp_path / "build", tmp_path / "home/bin", tmp_path / "home/lib"]


def test_without_bubblewrap_nothing_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(TriageError, match=r"bubblewrap is not installed.*--no-sandbox"):
        Sandbox().check()
