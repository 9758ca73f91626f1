import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from triage_bot.errors import TriageError
from triage_bot.repair.diffs import apply_patch, make_diffs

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
@given(st.dictionaries(PATHS, st.tuples(TEXT, TEXT), min_size=1))
@example({path: ("a", path) for path in ("t/a.ll", "t/a/b.ll", "t/a-b.ll", "t/a0")})
def test_every_diff_applies_to_its_own_file(edits):
    diffs = make_diffs(edits)
    assert set(diffs) == {path for path, (before, after) in edits.items() if before != after}
    for path, diff in diffs.items():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, path)
            file.parent.mkdir(parents=True)
            file.write_bytes(edits[path][0].encode())
            apply_patch(diff, Path(folder))
            assert file.read_bytes() == edits[path][1].encode()


def test_a_patch_that_half_applies_changes_nothing(tmp_path):
    (tmp_path / "a").write_text("1\n")
    (tmp_path / "b").write_text("edited meanwhile\n")
    patch = "".join(make_diffs({"a": ("1\n", "2\n"), "b": ("1\n", "2\n")}).values())
    with pytest.raises(TriageError, match="does not apply"):
        apply_patch(patch, tmp_path)
    assert (tmp_path / "a").read_text() == "1\n"
