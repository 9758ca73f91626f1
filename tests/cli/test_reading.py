"""Diffs in the terminal: `show` and `review`."""

import os
import pty
import subprocess
import sys
from functools import partial

import pytest
from click import unstyle

from tests.cli.in_process import output_of
from tests.render.examples import failing, fixed, of
from tests.repair.conftest import suite  # noqa: F401
from tests.repair.test_regenerate import HEADER, RUN
from triage_bot.errors import TriageError
from triage_bot.records.json_report import to_json
from triage_bot.render.terminal_diffs import Reading
from triage_bot.render.terminal_tests import render_tests

FUNCTION = "define i32 @{0}(i32 %a, i32 %b) {{\n  %c = {0} i32 %a, %b\n  ret i32 %c\n}}\n"


@pytest.fixture
def bot(suite):  # noqa: F811
    """Two committed tests, in which `add` has another opcode and `sub` only other registers."""
    suite.use_stand_in()
    for name in ("a.ll", "b.ll"):
        suite.write(name, HEADER + RUN + FUNCTION.format("add") + FUNCTION.format("sub"))
        suite.generate(name)
        add, define, sub = suite.read(name).partition("define i32 @sub")
        opcode = {"a.ll": "xor.b32", "b.ll": "min.s32"}[name]
        suite.write(name, add.replace("add.s32", opcode) + define + sub.replace("%r3", "%r77"))
    suite.commit()
    suite.command("fix", "llvm/test", "--no-semantics", "--apply", "--include-suspicious")
    return partial(output_of, suite.folder)


def test_show_and_review_fold_until_asked_for_more(bot):
    def shows(*args):
        text = bot(*args)
        return [word for word in ("xor.b32 %r3", "min.s32 %r3", "%r77") if word in text]

    for command in ("fix", "review"):
        if command == "review":
            assert shows("review", "HEAD", "--no-semantics") == ["xor.b32 %r3", "min.s32 %r3"]
            assert bot("show").startswith("2 tests change")
        assert shows("show", "a.ll") == ["xor.b32 %r3"]
        assert shows("show", "a.ll", "--full") == ["xor.b32 %r3", "%r77"]
        assert shows("show", "--function", "sub", "--full") == ["%r77"]
    assert shows("review", "b.ll", "--no-semantics", "--full") == ["min.s32 %r3", "%r77"]
    for args, cause in (
        (("show", "--function=mul"), "no function mul"),
        (("review", "HEAD", "c.ll"), "matches 'c.ll'"),
        (("review", "no-branch"), "is no commit"),
    ):
        with pytest.raises(TriageError, match=cause):
            bot(*args)


def test_a_terminal_gets_colour_and_the_pager(tmp_path):
    (tmp_path / "triage.json").write_text(to_json(of(fixed("a"))))
    env = {**os.environ, "PAGER": f"tee {tmp_path}/paged", "LINES": "3", "TERM": "xterm"}
    keep_open, terminal = pty.openpty()
    command = [sys.executable, "-m", "triage_bot", "show", "a.ll", "--from", tmp_path]
    subprocess.run(command, stdin=terminal, stdout=terminal, env=env, check=True, cwd=tmp_path)
    os.close(terminal)
    os.close(keep_open)
    assert "\x1b[32m+; CHECK: new" in (tmp_path / "paged").read_text()


def test_a_long_diff_is_cut_by_function_and_says_how_to_see_the_rest():
    hunks = "".join(f"@@ -1 +1 @@ f{n}\n" + "-old\n" * 400 + "+new\n" * 400 for n in range(9))
    triage = of(fixed("a", hunks=hunks))
    text = unstyle(render_tests(triage, triage.tests))
    assert text.count("\n") < 170
    assert "@@ llvm/test/A/a.ll:1 @@ f2\n-old" in text and "-old\n+new" in text
    assert "triage-bot show a.ll --function=f0" in text
    assert render_tests(triage, triage.tests, Reading("f0")).count("+new") >= 400


@pytest.mark.parametrize("command", ["show", "apply"])
def test_no_slow_module_is_imported(command, tmp_path):
    (tmp_path / "triage.json").write_text(to_json(of(failing("a"))))
    argv = [sys.executable, "-Ximporttime", "-m", "triage_bot", command]
    done = subprocess.run(
        [*argv, "--from", tmp_path, "--checkout", tmp_path],
        capture_output=True,
        text=True,
        check=True,
    )
    assert not [
        slow for slow in ("pydantic", "jinja2", ".filecheck.", " regex") if slow in done.stderr
    ]
