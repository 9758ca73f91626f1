"""A function is checked once, and again as soon as anything that its check reads has changed."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.semantics.machine_code import X86
from tests.semantics.pairs import HEADER, checks
from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.change import Change
from triage_bot.records.execution import Output
from triage_bot.semantics.check import Options, check_behaviour
from triage_bot.semantics.tasks import Task
from triage_bot.store import Store

BODIES = ["%r = add i2 %x, %x", "%r = shl i2 %x, 1", "%r = shl nuw i2 %x, 1", "%r = mul i2 %x, 2"]
CALLS = ["%r = call i2 @leaf(i2 %x)", "%r = tail call i2 @leaf(i2 %x)"]
NAMES = {"leaf": BODIES, "caller": CALLS, "other": BODIES}
CHOICES = {
    **{(version, name): NAMES[name] for version in ("source", "old", "new") for name in NAMES},
    "passes": ["inline", "instcombine", "asan"],
    "layout": ["e", "E"],
    "from": ["checks", "output", "both builds"],
}


@pytest.fixture
def checked(monkeypatch):
    """The RUN lines and functions that reach a back end."""
    seen, do = [], Task.do

    def noting(task, executor):
        seen.extend((job.run.line, name) for job in task.jobs for name in job.functions)
        return do(task, executor)

    monkeypatch.setattr(Task, "do", noting)
    return seen


def change_of(chosen):
    def module(version, checks_of=None):
        text = f'target datalayout = "{chosen["layout"]}"\n'
        for name in NAMES:
            lines = [
                f"define i2 @{name}(i2 %x) {{",
                chosen[checks_of or version, name],
                "ret i2 %r",
            ]
            text += f"{lines[0]}\n{checks(*lines) if checks_of else ''}  {chosen[version, name]}\n  ret i2 %r\n}}\n"
        return text

    run = f"{HEADER}; RUN: opt < %s -passes={chosen['passes']} -S | FileCheck %s\n"
    before, after = (TestFile(run + module("source", version)) for version in ("old", "new"))
    outputs = [(Output(2, ("%s",), module(version)),) for version in ("new", "old")]
    return Change("t.ll", before, after, *outputs[: CHOICES["from"].index(chosen["from"])])


@settings(max_examples=15)
@given(st.randoms(use_true_random=True))
def test_reuse_never_changes_a_result(tmp_path_factory, random):
    options = Options(store=Store(tmp_path_factory.mktemp("store")))
    chosen = {key: random.choice(values) for key, values in CHOICES.items()}
    for key in random.choices(list(CHOICES), k=6):
        chosen[key] = random.choice(CHOICES[key])
        change = change_of(chosen)
        assert check_behaviour([change], None, options) == check_behaviour([change], None)


@pytest.mark.parametrize("origin", CHOICES["from"])
def test_a_change_ends_the_reuse_of_what_reads_it_and_of_nothing_else(origin, checked, tmp_path):
    first = {key: values[0] for key, values in CHOICES.items()} | {"from": origin}
    first |= {("new", name): NAMES[name][1] for name in NAMES}

    def checks_again(changed, **options):
        checked.clear()
        options = Options(store=Store(tmp_path), **options)
        check_behaviour([change_of(first | changed)], None, options)
        return {name for _, name in checked}

    checks_again({}, seconds=0)
    assert checks_again({}) == set(NAMES)
    assert not checks_again({})
    for version in ("old", "new"):
        assert checks_again({(version, "other"): BODIES[3]}) == {"other"}
        assert checks_again({(version, "leaf"): BODIES[3]}) == {"leaf", "caller"}
    for changed in ({("source", "leaf"): BODIES[3]}, {"passes": "instcombine"}, {"layout": "E"}):
        assert checks_again(changed) == set(NAMES)


def test_a_fault_of_the_old_code_too_is_not_kept_if_the_search_was_cut_short(tmp_path, monkeypatch):
    """A later input shows that this change has added a fault."""
    chosen = {key: values[0] for key, values in CHOICES.items()}
    chosen |= {("old", "other"): "%r = and i2 %x, 1", ("new", "other"): "%r = xor i2 %x, 1"}
    chosen["source", "other"] = "%r = or i2 %x, 0"

    def old_code_too():
        found = check_behaviour([change_of(chosen)], None, Options(store=Store(tmp_path)))
        return [each.result.old_code_too for each in found["t.ll"]]

    with monkeypatch.context() as hasty:
        hasty.setattr("triage_bot.semantics.search.SECONDS", -1)
        hasty.setattr("triage_bot.semantics.search._TURNS_PER_LOOK", 2)
        assert old_code_too() == [True]
    assert old_code_too() == [False]


def test_machine_code_is_checked_once_and_kept_only_for_its_user(lab, checked, tmp_path):
    runs = "".join(f"; RUN: llc < %s {X86} {how} | FileCheck %s\n" for how in ("", "-fast-isel=0", "-mattr=+avx"))  # fmt: skip
    source = "define i8 @f(i8 %x) nounwind {\n; CHECK-LABEL: f:\n  ret i8 %x\n}\n"
    output = Output(1, ("%s",), lab.job(X86, source).output)
    outputs = tuple(replace(output, run_line=line) for line in (1, 2, 3))
    change = Change("t.ll", TestFile(""), TestFile(runs + source), outputs)

    def lines_checked(*, private):
        checked.clear()
        options = Options(store=Store(tmp_path, private))
        found = check_behaviour([change], lab.executor, options)["t.ll"]
        assert [each.result.status for each in found] == ["tested"] * 3
        return [line for line, _ in checked]

    assert lines_checked(private=False) == lines_checked(private=False) == [1, 3]
    assert [lines_checked(private=True) for _ in range(2)] == [[1, 3], []]
    (llc := lab.executor.build / "bin/llc").unlink()
    llc.write_text(f'#!/bin/sh\nexec {lab.llc} "$@"\n')  # a STAND-IN for a rebuilt llc
    llc.chmod(0o755)
    assert lines_checked(private=True) == [1, 3]
