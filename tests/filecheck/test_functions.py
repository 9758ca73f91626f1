import pytest

from triage_bot.filecheck.functions import split_output
from triage_bot.filecheck.testfile import TestFile


@pytest.mark.parametrize(
    "function",
    [
        "define i32 @f(i32 %x) {\nloop:\n  ret i32 %x\n}",
        "  func.func private @f() {\n    scf.if %c {\n    }\n  }",
        "name:            f\nbody: |\n  bb.0:\n...",
        "_f:   ## @f\nf.cold:\n\tretq\n  ## -- End function",
        ".visible .func  (.param .b32 r) f(\n{\n}\n  // -- End function",
    ],
)
def test_a_function_of_an_output_has_just_its_lines(function):
    begin = "\t.globl f # -- Begin function f" if "End function" in function else ""
    found = split_output(f"\t.text\n{begin}\n{function}\n\t.ident\n")
    assert list(found) == ["", "f"]
    assert "\n".join(line.text for line in found["f"]) == function
    assert found["f"][0].number == 3


@pytest.mark.parametrize("comment", ["", " // -- Begin function f"])
@pytest.mark.parametrize("parameters", ["", "\n\t.param .b32 f_param_0\n"])
def test_ptx_with_no_linkage_and_a_label_of_its_own(parameters, comment):
    end = " // -- End function" if comment else ""
    found = split_output(
        f".func g\n()\n;\n.func f({parameters}){comment}\n{{\nwait:\n\tret;{end}\n}}\n"
    )
    assert list(found) == ["", "f"] and "wait:" in [line.text for line in found["f"]]


def test_the_input_by_function_has_no_checks_or_comments():
    test = TestFile(
        '; RUN: opt | FileCheck %s\n@g = global i8 0\ndefine void @"a b"() {\n'
        "; CHECK-LABEL: entry:\n  ; why\n  ret void ; CHECK: ret\n}\ndeclare void @h()\n"
    )
    assert {name: [line.text for line in lines] for name, lines in test.functions.items()} == {
        "": ["@g = global i8 0", "declare void @h()"],
        "a b": ['define void @"a b"() {', "  ret void", "}"],
    }
    assert list(test.view(("CHECK",))) == ["a b"]  # the label is a basic block's
