"""Reproducers: only what lies in the checkout or the build is rewritten."""

import pytest

from tests.samples import external, only_test

NAME = "MLIR :: python/dialects/python_test.py"
TEST = "mlir/test/python/dialects/python_test.py"
CHECK = "{b}/bin/FileCheck {s}/" + TEST


@pytest.mark.parametrize(
    ("source", "build"),
    [
        ("/ci/llvm-project", "/ci/llvm-project/build"),
        ("/home/llvm/test/src", "/tmp/out"),
        ("/b/src", "/b"),
    ],
)
@pytest.mark.parametrize(
    ("ran", "given"),
    [
        ("/opt/venv/bin/python3.12 {s}/" + TEST, f"python3 {TEST}"),
        ("{b}/bin/opt -I{s}/mlir/include -I {b}/tools/mlir/include", "build/bin/opt -Imlir/include -I build/tools/mlir/include"),
        ("{s}/mlir/test/Inputs/usr/bin/ld.lld {s}/mlir/test/Inputs/python3", "mlir/test/Inputs/usr/bin/ld.lld mlir/test/Inputs/python3"),
        ("cat {b}/tools/mlir/test/python/Output/a.tmp/bin/a.exe", "cat build/tools/mlir/test/python/Output/a.tmp/bin/a.exe"),
        ("/opt/cross/bin/qemu-arm --ld-path=/opt/bin/ld.lld -isystem /sdk/llvm/include/", None),
        ("sed -e 's/a/b/' -e '/llvm/lib/d' -e 's|/x/bin/y|//|' -DURL=file:///llvm/test/a", None),
        ("{b}/bin/opt -fdebug-prefix-map={s}=/llvm/lib/", "build/bin/opt -fdebug-prefix-map=.=/llvm/lib/"),
    ],
)  # fmt: skip
def test_a_command_keeps_its_meaning(source, build, ran, given):
    test = only_test(external("", f"{ran} | {CHECK}".format(s=source, b=build)), NAME)
    assert test.path == TEST
    assert test.reproduce == f"{given or ran} | build/bin/FileCheck {TEST}"


def test_windows():
    ran = r'"C:\Python312\python.exe" C:\ws\src\mlir\test\python\dialects\python_test.py | c:\ws\build\bin\filecheck.exe'
    assert only_test(external("", ran), NAME).reproduce == f'"python3" {TEST} | build/bin/filecheck'


def test_paths_stay_right_after_cd():
    ran = f"cd {{b}}/test && {CHECK}".format(s="/s", b="/b")
    assert only_test(external("", ran), NAME).reproduce == (
        f"(top=$PWD; cd $top/build/test && $top/build/bin/FileCheck $top/{TEST})"
    )


@pytest.mark.parametrize(
    ("name", "spelled", "path"),
    [
        ("Clang :: a/b.c", "/w/fork/tools/clang/test/a/b.c", "tools/clang/test/a/b.c"),
        ("LLVM :: a/b.ll", "/w/fork/test/a/b.ll", "test/a/b.ll"),
        ("LLVM :: a/b.ll", "/build/llvm-21.1.8.src/test/a/b.ll", "llvm/test/a/b.ll"),
        ("LLVM :: a/b.ll", "/home/me/tools/llvm/test/a/b.ll", "llvm/test/a/b.ll"),
        ("Clang :: a/b.c", "/llvm/test/llvm-project/clang/test/a/b.c", "clang/test/a/b.c"),
    ],
)
def test_the_logs_path_beats_a_guess_from_the_suites_name(name, spelled, path):
    assert only_test(external("", f"toyc {spelled}"), name).path == path
