"""One file for each processor or language that tools print.

A file that defines `TARGETS` is found by itself: nothing else lists them.
"""

import pkgutil
import re
from functools import cache, lru_cache
from importlib import import_module

from triage_bot.filecheck.patterns import definitions_as_uses
from triage_bot.filecheck.runlines import Prints, RunLine
from triage_bot.targets.lines import DIAGNOSTIC, Line, Role
from triage_bot.targets.target import NOTHING, Target

_UNORDERED = re.compile(r"\((?:DAG|COUNT-\d++)\) ")  # how `checked_lines` marks these directives
_BLANK = ("", "{{ $}}", "{{.*}}")


@cache
def all_targets() -> tuple[Target, ...]:
    modules = (import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__))
    return tuple(target for module in modules for target in getattr(module, "TARGETS", ()))


def target_of(run: RunLine, output: str = "") -> Target:
    """What this RUN line prints. Its real output, where there is one, has the last word."""
    return _target(_evident(output) or run.prints, run.architecture)


@lru_cache(maxsize=1 << 16)
def parse_line(text: str, target: Target) -> Line:
    """A line of output, or a check's pattern."""
    text = definitions_as_uses(" ".join(text.split()))
    if text in _BLANK:
        return Line(text, Role.NOISE)
    if severity := re.search(DIAGNOSTIC, text):
        return Line(text, Role.OTHER, text, text, severity[1], severity[1])
    if not (marker := _UNORDERED.match(text)):
        return target.parse(text)
    line = target.parse(text[marker.end() :])
    return line._replace(text=text, shape=marker[0] + line.shape)


@lru_cache(maxsize=1 << 10)
def is_declaration(text: str) -> bool:
    """Whether some target takes this line for a declaration of registers."""
    return text.startswith(".") and any(re.match(t.declaration, text) for t in all_targets())


def _evident(output: str) -> Prints | None:
    """llc prints IR, for one, when it is stopped before instruction selection."""
    if "Cost Model: " in output:
        return Prints.COST
    if "\nbody: " in output:
        return Prints.MIR
    if output.startswith("; ModuleID"):
        return Prints.IR
    return Prints.MLIR if output.startswith("module ") else None


@lru_cache(maxsize=256)
def _target(prints: Prints, architecture: str) -> Target:
    prints = Prints.TEXT if prints is Prints.ANALYSIS else prints
    candidates = [target for target in all_targets() if target.prints is prints]
    own = (target for target in candidates if re.fullmatch(target.architectures, architecture))
    return next(own, None) or next(t for t in candidates if t.architectures == NOTHING)
