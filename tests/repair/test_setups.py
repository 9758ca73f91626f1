"""Build trees as people have them, and what is said when one cannot work."""

import shutil
import subprocess
import sys

import pytest

from demo.project import make_build


def fixes(suite, *options, **more):
    suite.write_stale("a.ll")
    tests = suite.replay(suite.report_failing("a.ll"), *options, **more)
    return tests["a.ll"]["fix"]["state"] == "verified"


def extend_config(suite, code):
    with (suite.project.checkout / "llvm/test/lit.cfg.py").open("a") as config:
        config.write(f"{code}\n")


def test_a_configuration_that_writes_into_the_build_as_clangs_does(suite):
    (suite.project.build / "test/kept.txt").write_text("")
    extend_config(suite, "import tempfile\ntempfile.mkstemp(dir=config.test_exec_root)")
    extend_config(suite, "open(config.test_exec_root + '/kept.txt')")
    assert fixes(suite)
    assert len(list((suite.project.build / "test").iterdir())) == 2


def test_a_launcher_whose_python_is_a_shim(suite, tmp_path):
    shim = tmp_path / "pyenv/shims/python3"
    shim.parent.mkdir(parents=True)
    shim.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    shim.chmod(0o755)
    launcher = suite.project.build / "bin/llvm-lit"
    launcher.write_text(launcher.read_text().replace("/usr/bin/env python3", str(shim)))
    extend_config(suite, f"import subprocess\nsubprocess.check_call([{str(shim)!r}, '-c', ''])")
    assert fixes(suite)


def test_trees_that_cmake_reached_through_a_link(suite, tmp_path, llvm_bin):
    (tmp_path / "link").symlink_to(tmp_path)
    build = tmp_path / "link/other-build"
    make_build(build, tmp_path / "link/llvm-project", llvm_bin)
    assert fixes(suite, "--build", build, "--checkout", tmp_path / "link/llvm-project")


def test_a_work_tree_that_uses_another_checkouts_build(suite, tmp_path):
    suite.write_stale("a.ll")
    suite.commit()
    suite.project.git("worktree", "add", "-q", str(tmp_path / "other"))
    suite.write("a.ll", "; RUN: true\n")
    tests = suite.replay(suite.report_failing("a.ll"), cwd=tmp_path / "other")
    assert tests["a.ll"]["fix"]["state"] == "verified"


def test_a_tool_whose_library_lies_outside_usr(suite, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    libraries = tmp_path / "opt/deps"
    libraries.mkdir(parents=True)
    (libraries / "secret").write_text("")
    for source, options in (
        ("int zero(void) { return 0; }", ["-shared", "-o", libraries / "libzero.so"]),
        (
            "int zero(void); int main(void) { return zero(); }",
            [f"-L{libraries}", "-lzero", f"-Wl,-rpath,{libraries}", "-o", "bin/zero"],
        ),
    ):
        argv = ["cc", "-xc", "-", *options]
        subprocess.run(argv, input=source, text=True, cwd=suite.project.build, check=True)
    suite.write_stale("b.ll", runs=f"; RUN: zero && not ls {libraries}/secret\n")
    assert suite.replay(suite.report_failing("b.ll"))["b.ll"]["fix"]["state"] == "verified"


def test_a_suite_that_cannot_load_is_one_error_and_doctor_finds_it(suite):
    suite.write_stale("a.ll", "b.ll")
    assert "lit runs llvm/test/T/a.ll in the sandbox" in suite.command("doctor").stdout
    extend_config(suite, "open('/no/such/setting')")
    done = suite.command("replay", "-", stdin=suite.report_failing("a.ll", "b.ll"))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "lit cannot load llvm/test" in done.stderr and "/no/such/setting" in done.stderr
    done = suite.command("doctor")
    assert done.returncode == 1 and "/no/such/setting" in done.stdout


def test_a_folder_that_cannot_load_costs_no_other(suite):
    (suite.folder / "bad").mkdir()
    suite.write("bad/lit.local.cfg", "lit_config.fatal('no such target')\n")
    suite.write_stale("a.ll", "bad/b.ll", "bad/c.ll")
    tests = suite.replay(suite.report_failing("a.ll", "bad/b.ll", "bad/c.ll"))
    assert [test["fix"]["state"] for test in tests.values()] == ["verified", *["not-tried"] * 2]
    assert suite.done.stderr.count("no such target") == 1


def test_doctor_finds_a_build_whose_tools_do_not_start(suite):
    suite.write_stale("a.ll")
    suite.tool("FileCheck", "echo 'FileCheck: error: libLLVM.so is missing' >&2; exit 127")
    done = suite.command("doctor")
    assert done.returncode == 1 and "libLLVM.so is missing" in done.stdout


@pytest.mark.parametrize("command", ["--help", "doctor"])
def test_nothing_dies_on_windows_for_want_of_a_module(command, tmp_path):
    """A STAND-IN for Windows: the same modules and functions are taken away."""
    code = """
import os, signal, subprocess, sys, psutil, click, shutil
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
del os.geteuid, os.killpg, os.fork, signal.SIGKILL, signal.SIGHUP
shutil.which = lambda name: None
from triage_bot.cli.main import main
main()
"""
    argv = [sys.executable, "-c", code, command]
    done = subprocess.run(argv, capture_output=True, text=True, cwd=tmp_path)
    assert (done.stderr, "git" in done.stdout or "replay" in done.stdout) == ("", True)
