import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triage_bot.filecheck.matching import Input, first_failure
from triage_bot.filecheck.patterns import Syntax, definitions_as_uses, pieces
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.execution import Output

LINES = st.sampled_from(["a 1", "a  2", "b 1 a", "{x}", "f:", "", "c [1]"])
PATTERNS = st.sampled_from(["a", "a 1", "b {{[^z]+}} a", "a [[N:[0-9]+]]", "{{{.*}}}", "1{{$}}", "c [{{[0-9]}}]"])  # fmt: skip
DIRECTIVES = st.one_of(
    st.builds("{}: {}".format, st.sampled_from(["", "", "-NEXT", "-SAME", "-DAG", "-NOT", "-COUNT-2"]), PATTERNS),
    st.sampled_from(["-EMPTY:", "-LABEL: f:"]),
)  # fmt: skip
FLAGS = st.sampled_from([(), (), ("--implicit-check-not=b",), ("--match-full-lines",)])


@settings(max_examples=120)
@given(st.lists(DIRECTIVES, min_size=1, max_size=3), st.lists(LINES, min_size=2, max_size=7), FLAGS)
def test_the_model_agrees_with_the_real_filecheck(llvm_bin, tmp_path, directives, lines, flags):
    test = TestFile("RUN: FileCheck %s\nCHECK: top\n" + "".join(f"CHECK{d}\n" for d in directives))
    text = "\n".join(["top", *lines, ""])
    (tmp_path / "t").write_text(test.text)
    command = [llvm_bin / "FileCheck", tmp_path / "t", *flags]
    status = subprocess.run(command, input=text, text=True, capture_output=True).returncode
    failed = first_failure(test.directives, Input.of(Output(1, ("t", *flags), text)))
    assert status == (1 if failed else 0)


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [
        ("{{{.*}}}", ["{{{.*}}", "}"]),
        ("[[[A]], [[B:[0-9]+]]]", ["[", "[[A]]", ", ", "[[B:[0-9]+]]", "]"]),
        ("x[[#%x,N:]] [[@LINE+1]]", ["x", "[[#%x,N:]]", " ", "[[@LINE+1]]"]),
        ("[[C:[[:alpha:]]+]] {{open", ["[[C:[[:alpha:]]+]]", " ", "{{open"]),
    ],
)
def test_patterns_split_as_in_filecheck(pattern, parts):
    assert [piece.text for piece in pieces(pattern)] == parts


def test_variables():
    assert [(p.syntax, p.name) for p in pieces("[[A:%.*]][[B]][[#N:]]")] == [
        (Syntax.DEFINITION, "A"), (Syntax.USE, "B"), (Syntax.NUMERIC, "N"),
    ]  # fmt: skip
    assert definitions_as_uses("[[BB:.*:]] [[A:%.*]] {{.*}}") == "[[BB]]: [[A]] {{.*}}"
