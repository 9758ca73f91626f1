"""Caps on our own work."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import psutil
import pytest

from triage_bot.sandbox.bubblewrap import SandboxUnavailable
from triage_bot.sandbox.capped import PastCap, run_capped, within


def spin():
    while True:
        with suppress(Exception):
            time.sleep(0.01)


def test_work_is_interrupted_in_any_thread_and_leaves_it_usable():
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(PastCap, match="time"):
            pool.submit(within, spin, 0.05).result()
        assert pool.submit(within, lambda: 7, 60).result() == 7


def hoard():
    held = b"x" * (100 << 20)
    spin()
    return held


def test_memory_is_capped():
    with pytest.raises(PastCap, match="memory"):
        within(hoard, 60, 50 << 20)
    with pytest.raises(PastCap, match="memory"):
        run_capped(hoard, 60, psutil.Process().memory_info().rss // 2, start="fork")


def test_a_process_that_is_stuck_in_c_is_killed_with_its_children(tmp_path):
    def stuck():
        (tmp_path / "pid").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        sum(range(10**12))

    with pytest.raises(PastCap, match="time"):
        run_capped(stuck, 0.5, start="fork")
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        psutil.wait_procs([child], timeout=0.5)
        assert child.status() == psutil.STATUS_ZOMBIE


def test_results_and_errors_come_back():
    assert run_capped(os.getpid, 60, start="fork") != os.getpid()
    with pytest.raises(ValueError, match="invalid literal"):
        run_capped(partial(int, "x"), 60, start="fork")
    with pytest.raises(ChildProcessError, match="exit code 3"):
        run_capped(partial(os._exit, 3), 60, start="fork")


def fail(error):
    raise error


class Odd(Exception):
    def __init__(self, status, text):
        super().__init__(f"{status} {text}")


def test_an_error_with_arguments_of_its_own_keeps_its_words():
    error = SandboxUnavailable("no bwrap")
    with pytest.raises(SandboxUnavailable) as raised:
        run_capped(partial(fail, error), 60, start="fork")
    assert str(raised.value) == str(error)
    with pytest.raises(RuntimeError, match="Odd: 502 Bad Gateway"):
        run_capped(partial(fail, Odd(502, "Bad Gateway")), 60, start="fork")
