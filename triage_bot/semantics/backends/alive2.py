"""Asks Alive2's alive-tv about the functions that the interpreter has not settled."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import regex

from triage_bot.records.execution import Command, Execution, Executor
from triage_bot.records.triage import Behaviour, Counterexample, Method
from triage_bot.semantics.blocks import may_loop
from triage_bot.semantics.contract.table import Effect, contract_of
from triage_bot.semantics.contract.triggers import Setting
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function
from triage_bot.semantics.ir.types import VOID
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import tool_of
from triage_bot.semantics.result import Result
from triage_bot.semantics.unchecked import Unchecked
from triage_bot.semantics.versions import Versions

_SECONDS = 6  # for one function
_QUERY_MILLISECONDS = 3000
_BATCH = 16  # functions between two looks at the clock
_MAX_QUOTED = 200

_TARGET = regex.compile(r"^[ \t]*+target (?:triple|datalayout)\b.*+", regex.MULTILINE)
_SUMMARY = regex.compile(r"^ ++1 (correct|incorrect) transformations$", regex.MULTILINE)
_BEYOND_A_PROOF = regex.compile(r"\b(?:atomic|volatile|fence|cmpxchg|atomicrmw|vscale)\b")
_ARGUMENT = regex.compile(r"(.+?) %\S++ = (.+)")  # i3 %0 = #x5 (5, -3)
_NUMBER = regex.compile(r"#[xb]\w++ \((?:\d++, )?([^()]++)\)")  # #x5 (5, -3)


class _Verdict(Enum):
    CORRECT = auto()
    INCORRECT = auto()
    NONE = auto()  # a time-out, a crash, or something that it does not support


@dataclass(frozen=True)
class _Question:
    versions: Versions
    job: Job
    name: str
    results: dict[str, Result]  # the job's


def consult(
    alive_tv: Path,
    executor: Executor,
    done: Sequence[tuple[Job, dict[str, Result]]],
    deadline: float,
) -> None:
    """Updates the results. `deadline` is on time.time()."""
    questions = [question for job, results in done for question in _questions(job, results)]
    for start in range(0, len(questions), _BATCH):
        if time.time() > deadline:
            return
        batch = questions[start : start + _BATCH]
        answers = executor.run([_command(alive_tv, q, q.job.output or "") for q in batch])
        for question, answer in zip(batch, answers, strict=True):
            verdict = _verdict(answer)
            if verdict is _Verdict.CORRECT and _proof_is_whole(question):
                question.results[question.name] = Result(Behaviour.PROVED, Method.ALIVE2)
            elif verdict is _Verdict.INCORRECT:
                old = _old_verdict(alive_tv, executor, question)
                question.results[question.name] = Result(
                    Behaviour.WRONG,
                    Method.ALIVE2,
                    counterexample=_counterexample(answer.stdout.decode(errors="replace")),
                    old_code_too=old is _Verdict.INCORRECT,
                    old_code_unknown=old is _Verdict.NONE,
                )


def _questions(job: Job, results: dict[str, Result]) -> Iterator[_Question]:
    versions = Versions(job)
    for name, result in results.items() if tool_of(job.run) == "opt" else ():
        if result.status in (Behaviour.TESTED, Behaviour.UNCHECKED) and not result.traceback:
            with suppress(Unchecked):
                if (
                    versions.output
                    and name in versions.output.defined
                    and _is_plain(versions, name)
                ):
                    yield _Question(versions, job, name, results)


def _is_plain(versions: Versions, name: str) -> bool:
    """Alive2 looks at one function at a time, and knows nothing of opt's options."""
    source, pipeline = versions.source, versions.pipeline
    try:
        function = source.function(name)
    except Unchecked:  # Alive2 reads more than we do
        function = Function(name, VOID, (), False, {}, {}, "", {})
    contract = contract_of(Setting(source, function, pipeline))
    options = any("-fp-math" in option for option in pipeline.options)
    tolerates = any(row.effect is Effect.TOLERATE for row, _ in contract.terms)
    return not (pipeline.across_functions or options or contract.attributes or tolerates)


def _command(alive_tv: Path, question: _Question, code: str) -> Command:
    """Both modules need the triple and the layout that the RUN line gave the output."""
    target = "".join(line + "\n" for line in _TARGET.findall(question.job.output or ""))
    files: Mapping[str, str] = {"source.ll": question.versions.source.text, "new.ll": code}
    options = (
        "--disable-undef-input",
        f"--smt-to={_QUERY_MILLISECONDS}",
        f"--func={question.name}",
    )
    return Command(
        (str(alive_tv), *options, *files),
        files={
            n: (target + _TARGET.sub("", text)).encode(errors="replace")
            for n, text in files.items()
        },
        seconds=_SECONDS,
    )


def _verdict(answer: Execution) -> _Verdict:
    """The exit status does not tell: it is 0 for a refutation too."""
    text, _, summary = answer.stdout.decode(errors="replace").rpartition("\nSummary:\n")
    match = _SUMMARY.search(summary) if text and not answer.stopped else None
    if not match or "WARNING: Source function is always UB" in text:
        return _Verdict.NONE
    return _Verdict.CORRECT if match[1] == "correct" else _Verdict.INCORRECT


def _old_verdict(alive_tv: Path, executor: Executor, question: _Question) -> _Verdict:
    old = question.versions.old_module_text(question.name)
    if old is None:
        return _Verdict.NONE
    (answer,) = executor.run([_command(alive_tv, question, old)])
    return _verdict(answer)


def _proof_is_whole(question: _Question) -> bool:
    """Alive2 unrolls a loop only so far, and has one thread and one vscale."""
    modules: list[Module] = [question.versions.source, *filter(None, [question.versions.output])]
    try:
        functions = [module.function(question.name) for module in modules]
    except Unchecked:
        return False
    return not any(may_loop(each) or _BEYOND_A_PROOF.search(each.text) for each in functions)


def _counterexample(text: str) -> Counterexample:
    lines = [
        _NUMBER.sub(r"\1", line[:_MAX_QUOTED]) for line in text.rpartition("ERROR: ")[2].split("\n")
    ]
    example = lines[lines.index("Example:") + 1 :] if "Example:" in lines else []
    given = example[: example.index("")] if "" in example else example
    arguments = tuple(f"{m[1]} {m[2]}" for m in map(_ARGUMENT.fullmatch, given) if m)
    values = dict(line.split(" value: ", 1) for line in lines if " value: " in line)
    if "Source" in values and "Target" in values:
        return Counterexample(arguments, values["Source"], values["Target"])
    return Counterexample(arguments, "defined behaviour", f"Alive2: {lines[0]}")
