"""What a RUN line asks of the compiler: its passes, its options and its target."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import dropwhile

import regex

from triage_bot.filecheck.runlines import Prints, RunLine
from triage_bot.filecheck.shell import Invocation
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.contract.passes import ACROSS_FUNCTIONS, is_known_pass, is_plain_option
from triage_bot.semantics.job import Job
from triage_bot.semantics.unchecked import Unchecked

_PARAMETERS = regex.compile(r"<[^<>]*+>")  # instcombine<no-verify-fixpoint>
_FRONT_END = regex.compile(r"clang|flang|mlir|.*-translate")
_SUBSTITUTION = regex.compile(r"s([/|,#])(\w++)\1([\w <>-]*+)\1(g?)")  # s/iXLen/i64/g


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


def tool_of(run: RunLine) -> str:
    """What clang has emitted stays clang's work, though opt tidies it for the checks."""
    tidied = run.tool == "opt" and any(command.tool == "clang" for command in run.commands)
    return "clang" if tidied else run.tool


def pipeline_of(test: TestFile, run: RunLine) -> Pipeline:
    compilers = _compilers(test, run)
    if tool_of(run) == "clang":  # its options bear on what the source means, and not on the IR
        return Pipeline("clang", run.triple, run.architecture)
    passes = [name for opt in compilers if opt.tool == "opt" for name in _passes(opt)]
    options: dict[str, str] = {}
    for name, value in (option for compiler in compilers for option in _options(compiler)):
        if name not in passes:
            options[name] = (
                f"{options[name]},{value}" if options.get(name, value) != value else value
            )
    return Pipeline(run.tool, run.triple, run.architecture, tuple(passes), options)


def given_to_compiler(job: Job) -> str | None:
    """None if it reads the test itself."""
    if tool_of(job.run) == "clang":
        return None
    if job.given is not None:
        # The checks may have changed because a front end has, which this IR would not show.
        if any(_FRONT_END.match(each.tool) for run in job.after.runs for each in run.commands):
            raise Unchecked(Semantic.PIPELINE)
        return job.given
    commands = _commands(job.after, job.run)
    before = commands[: commands.index(_compilers(job.after, job.run)[0])]
    if not _reads_test(commands[0]) or not all(each.piped for each in commands[1:]):
        raise Unchecked(Semantic.PIPELINE)
    text = None
    for command in (each for each in before if each.tool != "llvm-as"):
        text = _after_sed(command, job.after.text if text is None else text)
    return text


def _reads_test(command: Invocation) -> bool:
    return "%s" in (*command.argv, *(file for _, file in command.redirections))


def _after_sed(command: Invocation, text: str) -> str:
    """With no build to run it, only the replacing of plain words is understood."""
    scripts = [word for word in command.argv[1:] if word not in ("-e", "%s")]
    edits = [_SUBSTITUTION.fullmatch(part.strip()) for each in scripts for part in each.split(";")]
    if command.tool != "sed" or not all(edits):
        raise Unchecked(Semantic.PIPELINE)
    for _, old, new, everywhere in (edit.groups() for edit in edits if edit):
        times = -1 if everywhere else 1
        if len(text) + text.count(old) * len(new) > 4 * len(text):
            raise Unchecked(Semantic.TOO_LARGE)
        text = "\n".join(line.replace(old, new, times) for line in text.split("\n"))
    return text


def _commands(test: TestFile, run: RunLine) -> list[Invocation]:
    """Those of the RUN line that has the compiler, and of this one, but for FileCheck."""
    owner = next(each for each in test.runs if any(c is run.compiler for c in each.commands))
    lines = {owner.line: owner, run.line: run}.values()
    return [c for each in lines for c in each.commands if c.tool.lower() != "filecheck"]


def _compilers(test: TestFile, run: RunLine) -> list[Invocation]:
    """The one llc or clang, or the opts, whose output FileCheck reads as it is."""
    if run.tool not in ("opt", "llc", "clang"):
        raise Unchecked(Semantic.TOOL, run.tool) if run.tool else Unchecked(Semantic.PIPELINE)
    if run.prints is not (Prints.ASSEMBLY if run.tool == "llc" else Prints.IR):
        raise Unchecked(Semantic.NO_CODE)
    commands = _commands(test, run)
    compilers = list(dropwhile(lambda command: command.tool != run.tool, commands))
    if (
        len(run.calls) != 1
        or not all(command.tool == "opt" and command.piped for command in compilers[1:])
        or (run.tool != "opt" and len(compilers) > 1)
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
