"""Samples LLVM's generated tests, and compiles them for the behaviour check."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.testfile import TestFile
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import given_to_compiler, pipeline_of
from triage_bot.semantics.unchecked import Unchecked

_MAX_TEST_SIZE = 150_000  # bytes; a larger one takes seconds to compile
_SECONDS = 20


def compiled_jobs(
    checkout: Path,
    build: Path,
    folders: Sequence[str],
    functions: int,
    seed: int = 0,
    wanted: Callable[[TestFile, RunLine], bool] = lambda test, run: test.complete,
    edit: Callable[[str], str] = str,
) -> Iterator[Job]:
    """Some functions of each test, under one of its RUN lines, in a seeded order."""
    files = sorted(file for folder in folders for file in (checkout / folder).rglob("*.ll"))
    Random(seed).shuffle(files)
    for file in (each for each in files if each.stat().st_size <= _MAX_TEST_SIZE):
        test = TestFile(edit(file.read_text(errors="replace")))
        path = str(file.relative_to(checkout))
        runs = [run for run in test.runs if len(run.commands) == 2 and _is_plain(test, run)]
        runs = [run for run in runs if wanted(test, run)]
        if runs and (names := [name for name in test.functions if name]):
            random = Random(f"{seed} {path}")
            chosen = tuple(random.sample(names, min(functions, len(names))))
            job = Job(path, random.choice(runs), TestFile(""), test, chosen)
            if output := output_of(job, build):
                yield replace(job, output=output)


def _is_plain(test: TestFile, run) -> bool:
    try:
        pipeline_of(test, run)
        return given_to_compiler(Job("", run, test, test, ())) is None
    except Unchecked:
        return False


def output_of(job: Job, build: Path) -> str | None:
    """In a folder of its own, since an option may name a file to write, such as `%t`."""
    assert job.run.compiler
    argv = [word for word in job.run.compiler.argv[1:] if word != "%s"]
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                [build.resolve() / "bin" / job.run.tool, *argv],
                input=job.after.text.encode(),
                capture_output=True,
                cwd=folder,
                env={"LLVM_DISABLE_SYMBOLIZATION": "1"},
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return None
    return None if done.returncode else done.stdout.decode(errors="replace")
