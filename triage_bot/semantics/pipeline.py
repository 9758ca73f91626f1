"""What a RUN line asks of the compiler: its passes, its options and its target."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import regex

from triage_bot.filecheck.runlines import Prints, RunLine
from triage_bot.filecheck.shell import Invocation
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.passes import ACROSS_FUNCTIONS, is_known_pass, is_plain_option
from triage_bot.semantics.unchecked import Unchecked

_PARAMETERS = regex.compile(r"<[^<>]*+>")  # instcombine<no-verify-fixpoint>


@dataclass(frozen=True)
class Pipeline:
    tool: str = "opt"
    triple: str = ""
    architecture: str = ""
    passes: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)  # several values are joined by commas

    @property
    def across_functions(self) -> str:
        """A pass or an analysis that looks into callees, if there is one."""
        analyses = ["globals-aa"] * ("globals-aa" in " ".join(self.options.values()))
        return next((name for name in self.passes if name in ACROSS_FUNCTIONS), "".join(analyses))


def pipeline_of(test: TestFile, run: RunLine) -> Pipeline:
    compilers = _compilers(test, run)
    passes = [name for opt in compilers if opt.tool == "opt" for name in _passes(opt)]
    options: dict[str, str] = {}
    for name, value in (option for compiler in compilers for option in _options(compiler)):
        if name not in passes:
            options[name] = (
                f"{options[name]},{value}" if options.get(name, value) != value else value
            )
    return Pipeline(run.tool, run.triple, run.architecture, tuple(passes), options)


def _compilers(test: TestFile, run: RunLine) -> list[Invocation]:
    """The one llc, or the opts, that turn the test's own text into what FileCheck reads."""
    if run.tool not in ("opt", "llc"):
        raise Unchecked(Semantic.TOOL, run.tool) if run.tool else Unchecked(Semantic.PIPELINE)
    if run.prints is not (Prints.IR if run.tool == "opt" else Prints.ASSEMBLY):
        raise Unchecked(Semantic.NO_CODE)
    owner = next(each for each in test.runs if any(c is run.compiler for c in each.commands))
    commands = [
        command
        for each in {owner.line: owner, run.line: run}.values()
        for command in each.commands
        if command.tool.lower() != "filecheck"
    ]
    compilers = [command for command in commands if command.tool != "llvm-as"]
    reads_test = "%s" in (*commands[0].argv, *(file for _, file in commands[0].redirections))
    if (
        not reads_test
        or len(run.calls) != 1
        or any(command.tool != run.tool for command in compilers)
        or not all(command.piped for command in commands[1:])
        or (run.tool == "llc" and len(compilers) > 1)
    ):
        raise Unchecked(Semantic.PIPELINE)
    return compilers


def _options(compiler: Invocation) -> Iterator[tuple[str, str]]:
    for word, following in zip(compiler.argv[1:], (*compiler.argv[2:], "-"), strict=False):
        name, equals, value = word.lstrip("-").partition("=")
        if word.startswith("-") and name:
            yield name, value if equals or following[:1] in "-%" else following


def _passes(opt: Invocation) -> list[str]:
    text = ",".join(opt.values("passes", "p"))
    for _ in range(3):  # parameters can nest
        text = _PARAMETERS.sub("", text)
    named = [name for name in regex.split(r"[,()\s]+", text) if name]
    flags = [word.lstrip("-") for word in opt.argv[1:] if word.startswith("-") and "=" not in word]
    levels = [flag for flag in flags if flag in ACROSS_FUNCTIONS]
    if named or levels:
        return named + levels
    # Without -passes, any flag may name a pass of the legacy pass manager.
    return [flag for flag in flags if flag and (is_known_pass(flag) or not is_plain_option(flag))]
