"""Which back end runs the code of a RUN line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from triage_bot.filecheck.runlines import RunLine
from triage_bot.semantics.backends.amdgpu.check import check_amdgpu
from triage_bot.semantics.backends.amdgpu.reader import bodies
from triage_bot.semantics.backends.front_end import check_against_old_ir
from triage_bot.semantics.backends.ir import check_ir
from triage_bot.semantics.backends.machine.check import check_assembly
from triage_bot.semantics.backends.ptx.check import check_ptx, split_ptx
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.identity import Split, split_assembly, split_ir
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import tool_of
from triage_bot.semantics.result import Results


@dataclass(frozen=True)
class Backend:
    tool: str
    architecture: str  # how its name starts
    check: Callable[[Sequence[Job], Resources], list[Results]]  # some RUN lines of one test
    split: Split | None  # an output, into all that the check of each function reads of it
    sandboxed: bool = False  # it needs the executor
    # The most in one task. The RUN lines of a task share their inputs or results.
    run_lines: int = 1
    functions: int = 40


_TABLE = (
    Backend("opt", "", check_ir, split_ir, run_lines=100),
    Backend("clang", "", check_against_old_ir, None, functions=1000),
    Backend("llc", "nvptx", check_ptx, split_ptx),
    Backend("llc", "amdgcn", check_amdgpu, bodies),
    Backend("llc", "", check_assembly, split_assembly, True, run_lines=4, functions=80),
)


def backend_of(run: RunLine) -> Backend:
    """For a RUN line that has a pipeline."""
    return next(
        b for b in _TABLE if b.tool == tool_of(run) and run.architecture.startswith(b.architecture)
    )
