import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from triage_bot.git.command import git
from triage_bot.repair.diffs import make_diff

LINES = [
    "a\n",
    "b\r\n",
    "\n",
    "diff --git a/x b/x\n",
    "--- a\n",
    "\\ No newline\n",
    "é\f",
    "\0",
    " ",
]
TEXT = st.lists(st.sampled_from(LINES), max_size=8).map("".join)
PATHS = st.sampled_from(
    ["t/a.ll", "t/a/b.ll", "t/a-b.ll", "t/with space.ll", 't/größe".ll', "t/-x"]
)


@settings(max_examples=40)
@given(PATHS, TEXT, TEXT)
def test_every_diff_applies_to_its_own_file(path, before, after):
    diff = make_diff(path, before, after)
    assert bool(diff) == (before != after)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, path)
        file.parent.mkdir(parents=True)
        file.write_bytes(before.encode())
        git("apply", "--allow-empty", cwd=Path(folder), stdin=diff.encode())
        assert file.read_bytes() == after.encode()


def test_an_executable_test_stays_one():
    assert "100755" in make_diff("a.s", "1\n", "2\n", 0o775).split("\n")[1]
