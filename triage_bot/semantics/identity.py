"""A digest of all that the check of one function reads. Equal digests have equal results.

It takes in the test's whole input, since any of it may bear on what a function means. Of the new
and the old code it takes the function, those that it names, and what stands outside functions.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import regex

from triage_bot.filecheck.testfile import TestFile
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import pipeline_of
from triage_bot.store import digest

Pieces = Mapping[str, str]  # by function; "" has what is outside them
Split = Callable[[str], Pieces]

_MAX_NAMED = 50
_WORD = regex.compile(r"[a-z\d]\w*+")  # in lower case: `f` in `@f`, `_f`, `f@PLT` and `[[F]]`
# These choose how llc arrives at its code, and say nothing of what the code must do.
_HOW = regex.compile(r"--?(?:(?:global|fast)-isel|verify-machineinstrs|new-reg-bank-select)\b.*+")
_IR_FUNCTION = regex.compile(
    r'^define [^@\n]*+@"?([-\w.$]++)"?\(.*+\n(?:(?!\}|define ).*+\n)*+\}', regex.M
)
# From `.globl f  # -- Begin function f` to `# -- End function`, constants and tables included
_ASSEMBLY_FUNCTION = regex.compile(
    r"^(?>.*? -- Begin function )(\S++)\n"
    r"(?:(?!.*? -- (?:End|Begin) function).*+\n)*+.*? -- End function",
    regex.M,
)


def split_ir(output: str) -> Pieces:
    return _split(_IR_FUNCTION, output)


def split_assembly(output: str) -> Pieces:
    return _split(_ASSEMBLY_FUNCTION, output)


def _split(function: regex.Pattern[str], output: str) -> Pieces:
    pieces = {"": function.sub("", output)}
    for found in function.finditer(output):
        pieces[found[1]] = pieces.get(found[1], "") + found[0]
    return pieces


def input_of(job: Job) -> str:
    """The part that the RUN lines of a test have in common."""
    return digest(_without_checks(job.before), _without_checks(job.after))


def _without_checks(test: TestFile) -> list[str]:
    checks = {d.line for d in test.directives if test.lines[d.line - 1].lstrip().startswith(";")}
    return [line for number, line in enumerate(test.lines, 1) if number not in checks]


def identities(job: Job, split: Split, test_input: str) -> dict[str, str]:
    """By function. One that names too many others has none."""
    versions = (
        {name: "\n".join(line.text for line in own) for name, own in job.after.functions.items()},
        _checks(job.after, job.run.prefixes) if job.output is None else split(job.output),
        _checks(job.before, job.old_prefixes),
        split(job.base_output) if job.base_output else {},
    )
    by_word: dict[str, set[str]] = {}
    for name in {name for version in versions for name in version}:
        word = max(_WORD.findall(name.lower()), key=len, default="")
        by_word.setdefault("" if word.isdecimal() else word, set()).add(name)

    @cache
    def read(name: str) -> tuple[str, set[str]]:
        texts = [version.get(name) for version in versions]
        words = _WORD.findall(" ".join(filter(None, (name, *texts))).lower())
        return digest(texts), {each for word in by_word.keys() & words for each in by_word[word]}

    compilers = [
        (each.negated, each.redirections, [word for word in each.argv if not _HOW.fullmatch(word)])
        for each in (*job.run.commands, job.run.compiler)
        if each and each.tool != "FileCheck"
    ]
    pipeline = pipeline_of(job.after, job.run)
    options = [each for each in pipeline.options.items() if not _HOW.fullmatch(f"-{each[0]}")]
    known = job.output is None, job.base_output is None
    common = digest(
        test_input, job.given, compilers, replace(pipeline, options=dict(options)), known
    )
    found = {}
    for name in job.functions:
        named = {name, *by_word.get("", ())}
        waiting = list(named)
        while waiting and len(named) <= _MAX_NAMED:
            more = read(waiting.pop())[1] - named
            waiting += more
            named |= more
        if len(named) <= _MAX_NAMED:
            found[name] = digest(common, name, [(each, read(each)[0]) for each in sorted(named)])
    return found


def _checks(test: TestFile, prefixes: tuple[str, ...]) -> Pieces:
    return {
        name: "\n".join(f"{check.suffix}:{check.pattern}" for check in checks)
        for name, checks in test.view(prefixes).items()
    }
