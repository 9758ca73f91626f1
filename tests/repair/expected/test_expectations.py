"""`-verify` tests, with the real clang and mlir-opt."""

import pytest

from tests import samples
from triage_bot.git.checkout import Checkout
from triage_bot.pipeline import diagnose, resolve
from triage_bot.records.json_report import to_json
from triage_bot.render import evidence
from triage_bot.repair.ci_fixes import CiRepairer, read_ci_fixes
from triage_bot.repair.expected.wording import reworded

CLANG = "// RUN: clang -cc1 -fsyntax-only -Wunused-variable -verify %s\n"
MLIR = "// RUN: mlir-opt -split-input-file -verify-diagnostics %s\n"
TWO = CLANG.replace("verify", "verify=expected,a") + CLANG.replace("verify", "verify=expected,b")
ADD = 'func.func @f(%a: i8, %b: i16) {\nCOMMENT  %0 = "arith.addi"(%a, %b) : (i8, i16) -> i8\n  return\n}\n'

# Each test as it is, and as it should become.
EDITS = {
    "reworded.c": (
        CLANG + "void f(void) { int x; } // expected-error{{unused local 'x'}} and why\n",
        CLANG + "void f(void) { int x; } // expected-warning{{unused variable 'x'}} and why\n",
    ),
    "offsets.c": (
        CLANG + "// expected-warning@+3 {{unused}}\n// expected-error@+2 {{gone}}\n"
        "void f(void) {\n  int x;\n  // expected-warning@+1 {{variable 'y'}}\n  f();\n  int y;\n}\n",
        CLANG + "// expected-warning@+2 {{unused}}\n"
        "void f(void) {\n  int x;\n  f();\n  // expected-warning@+1 {{variable 'y'}}\n  int y;\n}\n",
    ),
    "continued.c": (
        CLANG + "void f(void) { int x, y; } // expected-note {{gone}} \\\r\n  // expected-warning 3 {{unused}}\r\n",
        CLANG + "void f(void) { int x, y; } // expected-warning 2 {{unused}}\r\n",
    ),
    "first.c": (
        CLANG + "// expected-no-diagnostics\nvoid f(void) { int x; }\n",
        CLANG + "void f(void) { int x; } // expected-warning {{unused variable 'x'}}\n",
    ),
    "last.c": (
        CLANG + "int x; /* expected-error {{gone}} */\n",
        CLANG + "// expected-no-diagnostics\nint x;\n",
    ),
    "prefixes.c": (
        TWO.replace("b %s", "b -Wno-unused %s") + "void f(void) { int x; } // expected-warning {{unused}}\nint *p = 1.0; // expected-error {{initializing}}\n",
        TWO.replace("b %s", "b -Wno-unused %s") + "void f(void) { int x; } // a-warning {{unused}}\nint *p = 1.0; // expected-error {{initializing}}\n",
    ),
    "checks.c": (
        CLANG.replace("-fsyntax-only", "-emit-llvm -o -").replace("%s", "%s | FileCheck %s") + "// expected-no-diagnostics\nint f(void) { int x; return 2; }\n// CHECK: ret i32 1\n",
        CLANG.replace("-fsyntax-only", "-emit-llvm -o -").replace("%s", "%s | FileCheck %s") + "int f(void) { int x; return 2; } // expected-warning {{unused variable 'x'}}\n// CHECK: ret i32 2\n",
    ),
    "a.mlir": (
        MLIR + "// -----\n" + ADD.replace("COMMENT", "  // expected-error @below {{requires one type for all operands}}\n  // expected-note @below {{gone}}\n"),
        MLIR + "// -----\n" + ADD.replace("COMMENT", "  // expected-error @below {{requires the same type for all operands}}\n"),
    ),
}  # fmt: skip
REFUSED = {
    "syntax.c": (CLANG + "// expected-no-diagnostics\nmissing_t x;\n", "no longer parses"),
    "rejected.mlir": (MLIR + ADD.replace("COMMENT", ""), "is now rejected"),
    "disagree.c": (
        CLANG + CLANG.replace("-Wunused-variable", "") + "void f(void) { int x; } // expected-warning {{unused}}\nint *p = 1.0; // expected-error {{initializing}}\n",
        "RUN lines now disagree",
    ),
}  # fmt: skip


def test_comments_are_edited_in_the_authors_style_and_left_to_the_author(suite):
    for name, (text, _) in (EDITS | REFUSED).items():
        suite.write(name, text)
    suite.commit()
    report = suite.project.lit("-v").stdout
    tests = suite.triage(report)
    for name, (_, why) in REFUSED.items():
        assert (tests[name].fix.diff, why in tests[name].fix.reasons[0]) == (None, True), name
    assert {name: tests[name].fix.review for name in EDITS} == dict.fromkeys(EDITS, "suspicious")
    assert not suite.result.patch()
    assert [reason.partition(":")[0] for reason in tests["offsets.c"].fix.reasons] == [
        "a diagnostic has gone",
        "a diagnostic has moved",
    ]

    # The service takes the same patch from a CI job, and comes to the same verdict.
    checkout = suite.project.checkout
    repairer = CiRepairer(checkout, read_ci_fixes([to_json(suite.result).encode()]))
    taken = resolve(diagnose(samples.reports(report), Checkout(checkout)), repairer=repairer)
    assert taken.patch(include_suspicious=True) == suite.result.patch(include_suspicious=True)
    assert not taken.patch()

    suite.project.git("apply", stdin=suite.result.patch(include_suspicious=True))
    assert {name: suite.read(name) for name in EDITS} == {n: new for n, (_, new) in EDITS.items()}


def test_an_accepted_rewording_needs_no_second_decision(suite):
    body = "void f(void) {{ int x; }} // expected-warning {{{{unused {} 'x'}}}}\n".format
    suite.write("accepted.c", CLANG + body("local"))
    suite.write("other.c", CLANG + body("object"))
    suite.write("more.c", CLANG + body("local") + "int y; // expected-error {{gone}}\n")
    tests = suite.json("fix", "llvm/test/T", "--accept", "local=variable", "--apply")
    assert {name: test["fix"]["review"] for name, test in tests.items()} == {
        "accepted.c": "changed", "other.c": "suspicious", "more.c": "suspicious",
    }  # fmt: skip
    assert suite.read("accepted.c") == CLANG + body("variable")
    assert body("local") in suite.read("more.c")


def test_a_log_alone_shows_every_mismatch_and_groups_equal_ones():
    def log(name, variable, more=""):
        return samples.external(
            "error: 'expected-error' diagnostics seen but not expected: \n"
            f"  File /src/llvm/test/{name} Line 4: incompatible pointer types for '{variable}'\n"
            "error: 'expected-warning' diagnostics expected but not seen: \n"
            f"  File /src/llvm/test/{name} Line 4 (directive at /src/llvm/test/{name}:3): incompatible pointer\n{more}"
        )

    gone = "  File /src/llvm/test/c.c Line 9: division by zero\n"
    outputs = {"a.c": log("a.c", "x"), "b.c": log("b.c", "y"), "c.c": log("c.c", "z", gone)}
    report = samples.log({f"LLVM :: {name}": output for name, output in outputs.items()})
    triage = resolve(diagnose(samples.reports(report)))
    assert [(cause.title, len(cause.tests)) for cause in triage.causes] == [
        ("`incompatible pointer types …` turns from `warning` to `error`", 2),
        ("A diagnostic has gone: `warning: division by zero`", 1),
    ]
    said = evidence.in_full(triage.tests[2])
    assert said[0].startswith("a diagnostic has gone: `warning: division by zero` (line 9")
    assert "`error: incompatible pointer types for 'z'`" in said[1]


@pytest.mark.parametrize(
    ("old", "message", "new"),
    [
        ("be a vector of", "'a.b' op must be a fixed vector of i8", "be a fixed vector of"),
        ("to type 'long'", "cast to type 'size_t' (aka 'long')", "cast to type 'size_t' (aka 'long')"),
        ("'aaaa' and 'bbbb' differ", "'bbbb' and 'aaaa' differ", "'bbbb' and 'aaaa' differ"),
        ("(unnamed struct at {{.*}}a.c:5)", "(unnamed at /x/y/a.c:5)", "(unnamed at {{.*}}a.c:5)"),
        ("cannot read file", "cannot open /x/y/a.h", "cannot open"),
    ],
)  # fmt: skip
def test_a_reworded_text_stays_short_whole_and_portable(old, message, new):
    assert reworded(old, message, "{{" in old) == new
