import pytest
from click import unstyle

from tests.render.examples import TRIAGE, diff_of, failing, fixed, of
from triage_bot.records.triage import Cause, Fix, Triage, Verdict
from triage_bot.render.commands import with_build
from triage_bot.render.comment import render_comment
from triage_bot.render.terminal import LastTriage, render_terminal
from triage_bot.render.terminal_diffs import Reading
from triage_bot.render.terminal_tests import render_tests


def test_the_last_screen_holds_what_needs_the_reader_and_the_next_command():
    routine = tuple(fixed(f"t{n}", Verdict.MECHANICAL) for n in range(56))
    tests = (*routine, fixed("odd", Verdict.SUSPICIOUS))
    triage = Triage(tests=tests, causes=(Cause("renamed", tuple(test.name for test in tests)),))
    lines = unstyle(render_terminal(triage, saved=LastTriage(triage))).splitlines()
    assert len(lines) < 30
    assert [" ".join(line.partition("#")[0].split()) for line in lines[-9:]] == [
        "57 tests fail: 56 pass lit with the patch, 1 needs you",
        "1 New checks pass lit, but may hide a regression: decide; not in the patch",
        "odd.ll",
        "56 Regenerated; only names, declarations or order changed: apply",
        "",
        "Next",
        "triage-bot show suspicious",
        "triage-bot apply --only odd.ll",
        "triage-bot apply",
    ]


def test_the_next_command_is_one_that_works():
    triage = of(fixed("a"))
    assert "triage-bot" not in render_terminal(triage)
    applied = LastTriage(triage, frozenset({triage.tests[0].path}), can_undo=True)
    assert "apply --undo" in render_terminal(triage, saved=applied).splitlines()[-1]


def test_a_reader_in_another_folder_is_told_where_commands_run():
    where = "Run the commands after `$` in /src/llvm"
    assert where in render_terminal(TRIAGE, root="/src/llvm")
    assert where in render_tests(TRIAGE, TRIAGE.tests, root="/src/llvm")
    assert where not in render_terminal(of(fixed("a")), root="/src/llvm")
    assert "Run the commands" not in render_terminal(TRIAGE)


def test_wrong_code_and_crashes_come_with_their_commands():
    text = unstyle(render_terminal(TRIAGE, build="../out"))
    assert "the IR gives `i32 6`, the new x86-64 code gives `i32 0`" in text
    assert "$ ../out/bin/llc -O2 < llvm/test/A/wrong.ll" in text
    assert "[1] `Cannot select: f32 = fsin` (1 test)" in text
    assert "crashes in pass `DAG->DAG Selection` on function `sine`" in text
    assert "Reduced to 1 line" in text
    assert "build/" not in text


@pytest.mark.parametrize(
    ("command", "real"),
    [
        ("build/bin/llc a/build/x.ll|build/bin/FileCheck", "'/a b'/bin/llc a/build/x.ll|'/a b'/bin/FileCheck"),
        ("u.py --llc=build/bin/llc -Ibuild/include rebuild/x build", "u.py --llc='/a b'/bin/llc -I'/a b'/include rebuild/x build"),
    ],
)  # fmt: skip
def test_only_the_build_folder_is_respelled(command, real):
    assert with_build(command, "/a b") == real


def test_show_gives_evidence_and_whole_diffs():
    long = fixed("long", diff=diff_of("long", f"+{'x' * 300}\n" * 500))
    assert long.fix.diff in unstyle(render_tests(of(long), [long], Reading(full=True)))
    text = unstyle(render_tests(TRIAGE, TRIAGE.tests, build="out"))
    assert "cat <<'EOF' | out/bin/llc -O0\ndefine void @sine()\nEOF\n" in text
    assert "unchecked (uses atomics): `h`" in text
    assert "$ update.py out/bin/llc llvm/test/A/longer.ll" in text
    assert "update.py out/bin/llc llvm/test/A/wrong.ll" not in text


def test_a_reason_that_many_tests_share_is_said_once():
    triage = of(*(failing(f"t{n}", fix=Fix(reasons=("the suite cannot load",))) for n in range(9)))
    for text in (render_terminal(triage), render_comment(triage)):
        assert text.count("the suite cannot load") == 1
