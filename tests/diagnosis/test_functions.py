import pytest

from tests.samples import external, mismatch, only_test


@pytest.mark.parametrize(
    ("tool", "above", "function"),
    [
        ("llc", "sum:", "sum"),
        ("llc", "sum: # @sum", "sum"),
        ("opt -S", "define fastcc i32 @sum() {", "sum"),
        ("opt -S", "loop:", None),
        ("obj2yaml", "Sections:", None),
        ("llvm-readobj", "name: text", None),
        ("llc -run-pass=none", "name: sum", "sum"),
        ("llc -run-pass=none", "stack:", None),
    ],
)
def test_the_line_above_names_a_function_only_in_its_own_language(tool, above, function):
    error = mismatch().replace(".visible .func sum()", above)
    assert only_test(external(error, f"{tool} | FileCheck")).checks[0].function == function


@pytest.mark.parametrize(
    ("tool", "label", "function"),
    [
        ("opt -S", "define {{[^@]+}}@sum", "sum"),
        ("opt -S", "@sum(", "sum"),
        ("toyc", 'define swiftcc void @"$s3sum"(', "$s3sum"),
        ("toyc", "define swiftcc { i64, i64 }", None),
        ("toyc", "define hidden swiftcc void @{{.*}}(", None),
        ("toyc", "sil @{{.*}} : $@convention(thin) () -> ()", None),
        ("toyc", "sil {{.*}} : $@convention(thin) () -> ()", None),
        ("opt -S", "@table = global i32", None),
        ("mlir-opt", "module @outer {", None),
        ("opt -S", "amdgpu_kernel", None),
        ("opt -S", "@_Z{{.*}}sum(", None),
        ("llc", "{{^}}sum:", "sum"),
        ("llc", ".visible .func sum(", "sum"),
        ("obj2yaml", "Symbols:", None),
        ("opt -passes=print<scalar-evolution>", "'sum'", "sum"),
    ],
)
def test_a_label_is_not_always_a_function(tool, label, function):
    error = mismatch(label, label="CHECK-LABEL")
    assert only_test(external(error, f"{tool} | FileCheck")).checks[0].function == function


@pytest.mark.parametrize(
    ("above", "found", "function"),
    [("sum:", "add r1, r3", "sum"), ("Sections:", "none", None), ("loop:", "%a = add i8 1, 2", None)],
)  # fmt: skip
def test_with_no_command_a_label_needs_assembly_around_it(above, found, function):
    error = mismatch(actual=found).replace(".visible .func sum()", above)
    assert only_test(error).checks[0].function == function


def test_a_check_past_the_end_of_a_function_is_not_in_it():
    error = mismatch().replace("2: .visible .func sum()", "1: define void @f() {\n2: }")
    assert only_test(error).checks[0].function is None
