"""Reduces the input of a crash with llvm-reduce, and shows that the result crashes the same way."""

import re
import shlex
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from triage_bot.diagnosis.diagnose import diagnose_output
from triage_bot.diagnosis.failure import classify
from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.shell import Invocation
from triage_bot.filecheck.testfile import TestFile
from triage_bot.parsers.output import parse_output
from triage_bot.parsers.records import Result, Status
from triage_bot.records.execution import Command, Execution, Executor
from triage_bot.records.triage import Cause, FailingTest, Failure, Reduced
from triage_bot.repair.case import Case, Context
from triage_bot.repair.entities import fewest_entities
from triage_bot.review.messages import message_key

REDUCE_SECONDS = 60
MAX_CAUSES = 8
MAX_REDUCED_BYTES = 16_000  # a larger one is no help in a bug report

_TESTS_TRIED = 2  # of one cause: the RUN line of the smallest may be one that we cannot take apart
_TOOLS = ("llc", "opt")
# Ends llvm-reduce at the time cap, and prints the best result so far, which may be bitcode.
_REDUCE = """\
export LLVM_DISABLE_SYMBOLIZATION=1
{reduce} >/dev/null 2>&1 &
reducing=$!
(sleep {seconds}; kill $reducing) >/dev/null 2>&1 &
wait $reducing
llvm-dis <reduced 2>/dev/null || cat reduced
"""
# A word with no number, name or path in it, which stays while the input shrinks.
_FIXED_WORD = re.compile(r"[A-Za-z_][A-Za-z_.-]*+:?")
# `LLVM ERROR: Broken module found, compilation aborted!`
_BROKEN = re.compile(r"Broken (?:module|function) found")
# The last two name the file that was reduced.
_CLUTTER = ("; Function Attrs:", "; ModuleID", "source_filename")


@dataclass(frozen=True)
class _Crash:
    """One tool's crash on its standard input."""

    execution: Execution
    message: str  # the tool's own line, or ""
    key: tuple[str, ...]
    pass_: str | None

    @property
    def complaint(self) -> list[str]:
        """The verifier ends all failures with one message. Its first line tells them apart."""
        first = self.execution.stderr.decode(errors="replace").partition("\n")[0]
        broken = _BROKEN.search(self.message) and not _BROKEN.search(first)
        return _fixed_words(first) if broken else []

    def same_as(self, other: "_Crash | None") -> bool:
        own = self.key, self.pass_, self.complaint
        return bool(other and (other.key, other.pass_, other.complaint) == own)


def reduce_crashes(
    causes: Sequence[Cause], cases: Sequence[Case], context: Context
) -> tuple[Cause, ...]:
    """Reduces the smallest test of each cause that crashes with this build."""
    if not context.runner or not context.options.reduce:
        return tuple(causes)
    crashing = {
        case.test.name: case
        for case in cases
        if case.test.failure is Failure.CRASH and case.run.failed and not case.test.excused
    }

    def with_reproducer(cause: Cause) -> Cause:
        own = (crashing[name] for name in cause.tests if name in crashing)
        for case in sorted(own, key=lambda case: len(case.before.text))[:_TESTS_TRIED]:
            seconds = min(REDUCE_SECONDS, context.seconds_left)
            if reduced := reduce_crash(case.test, case.before, context.build, seconds):
                return replace(cause, reduced=reduced)
        return cause

    due = [cause for cause in causes if not crashing.keys().isdisjoint(cause.tests)][:MAX_CAUSES]
    done = dict(zip(due, context.build.map(with_reproducer, due), strict=True))
    return tuple(done.get(cause, cause) for cause in causes)


def reduce_crash(
    test: FailingTest, source: TestFile, executor: Executor, seconds: float = REDUCE_SECONDS
) -> Reduced | None:
    """None unless llc or opt crashes here as the test reports, and on a smaller input too."""
    if not (executor.build / "bin/llvm-reduce").is_file():
        return None
    failing = source.run_at(test.run_line or 0)
    for run in [failing] if failing else source.runs:
        crash = _first_crash(test, source, run, executor)
        if crash and (not crash.message or crash.key == message_key(test)):
            return _smaller(test, crash, run.triple, executor, seconds)
    return None


def _smaller(
    test: FailingTest, crash: _Crash, triple: str, executor: Executor, seconds: float
) -> Reduced | None:
    argv = crash.execution.command.argv
    for text in _reductions(crash, triple, executor, seconds):
        [again] = executor.run([Command(argv, text.encode())])
        if text and len(text) <= MAX_REDUCED_BYTES and crash.same_as(_crash_of(test, again)):
            return Reduced(text, shlex.join([f"build/bin/{argv[0]}", *argv[1:]]))
    return None


def _first_crash(
    test: FailingTest, source: TestFile, run: RunLine, executor: Executor
) -> _Crash | None:
    """Runs the pipeline one program at a time, to get the very input of the one that crashes."""
    text = source.text.encode(errors="surrogateescape")
    last = Execution(Command(()))
    for program in run.commands:
        reads_test = "%s" in program.argv or ("<", "%s") in program.redirections
        mir = reads_test and (test.path or "").endswith(".mir")
        argv = _on_standard_input(program, mir=mir)
        if not argv or not (reads_test or program.piped):
            return None
        [last] = executor.run([Command(argv, text if reads_test else last.stdout)])
        if last.status:
            return _crash_of(test, last) if program.tool in _TOOLS else None
    return None


def _on_standard_input(program: Invocation, *, mir: bool) -> tuple[str, ...]:
    """The command with no file in it; empty if it needs one, or one of lit's substitutions."""
    argv = [program.tool]
    words = iter(program.argv[1:])
    for word in words:
        if program.tool in _TOOLS and word.partition("=")[0] in ("-o", "-x"):
            if "=" not in word:
                next(words, None)
        elif word != "%s":
            argv.append(word)
    if program.tool == "llc" and (mir or "mir" in program.values("x")):
        argv.append("-x=mir")
    return () if program.negated or any("%" in word for word in argv) else tuple(argv)


def _crash_of(test: FailingTest, execution: Execution) -> _Crash | None:
    said = execution.stderr.decode(errors="replace")
    reason = classify(test.name, Status.FAIL, parse_output(said))
    if execution.stopped or not (reason.failure is Failure.CRASH or execution.status < 0):
        return None
    message = reason.said if isinstance(reason.said, str) else ""
    if _BROKEN.search(message):  # as the tool says it, without the verifier's complaint
        message = next(line for line in said.split("\n") if _BROKEN.search(line))
    as_reported = diagnose_output(test, Result(test.name, said, Status.FAIL)).test
    key = message_key(replace(as_reported, failure=Failure.CRASH))
    # Frames are no line of the tool's, and a build with other debug information shows others.
    own = message if message.partition("\n")[0] in said and "Running pass" not in message else ""
    return _Crash(execution, own, key, reason.crash.pass_ if reason.crash else None)


def _reductions(crash: _Crash, triple: str, executor: Executor, seconds: float) -> Iterator[str]:
    """What llvm-reduce leaves: first tidied, and then as it is."""
    crashing = crash.execution.command
    deadline = time.monotonic() + seconds

    def still_crashes(text: bytes) -> bool:
        argv = ("env", "LLVM_DISABLE_SYMBOLIZATION=1", "sh", "crashes", "input")
        return not executor.run([Command(argv, files={**files, "input": text})])[0].status

    mir = "-x=mir" in crashing.argv
    reduce = ["llvm-reduce", "--test=/bin/sh", "--test-arg=./crashes", "-o", "reduced", "input"]
    reduce += ["-x=mir", f"-mtriple={triple}"] if mir else []
    script = _REDUCE.format(reduce=shlex.join(reduce), seconds=max(int(seconds), 1))
    files = {"input": crashing.stdin, "crashes": _interestingness_test(crash).encode()}
    [done] = executor.run([Command(("sh", "-c", script), files=files, seconds=seconds + 10)])
    if mir and done.stdout:
        printing = ("llc", "-x=mir", f"-mtriple={triple}", "-run-pass=none", "-simplify-mir")
        yield _tidied(executor.run([Command(printing, done.stdout)])[0].stdout)
    yield _tidied(done.stdout)
    if not mir and not done.stdout:  # llvm-reduce cannot read what crashes the parser
        yield _tidied(fewest_entities(crashing.stdin, still_crashes, deadline))


def _interestingness_test(crash: _Crash) -> str:
    """Exits 0 if the file that it is given still crashes in that pass, with those words."""
    words = [*crash.complaint, *_fixed_words(crash.message)]
    lines = [f'said=$({shlex.join(crash.execution.command.argv)} <"$1" 2>&1 >/dev/null)']
    status = crash.execution.status
    lines.append(f"[ $? = {128 - status if status < 0 else status} ] || exit 1")
    lines += [_has_in_order(each) for each in (words, [crash.pass_] if crash.pass_ else []) if each]
    return "\n".join(lines) + "\n"


def _fixed_words(line: str) -> list[str]:
    return [word for word in line.split() if _FIXED_WORD.fullmatch(word)]


def _has_in_order(words: Sequence[str]) -> str:
    return f'case "$said" in *{"*".join(map(shlex.quote, words))}*) ;; *) exit 1 ;; esac'


def _tidied(output: bytes) -> str:
    lines = output.decode(errors="replace").split("\n")
    text = "\n".join(line.rstrip() for line in lines if not line.lstrip().startswith(_CLUTTER))
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n") + "\n" if text.strip() else ""
