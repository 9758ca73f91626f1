"""Times whole commands, start-up included."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

REPLAY = [str(Path(sys.executable).with_name("triage-bot")), "replay"]
# Both sides get to cache their bytecode, as on a developer's machine.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The developer's own last triage and stored results stay as they are.
_STATE = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = os.environ["XDG_CACHE_HOME"] = _STATE.name


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0


def run(argv: Sequence[str | Path], output: Path, cache: str = "", **options: Any) -> Cost:
    """`time` measures the peak: a child forked from here would start with our own.

    The command finds no results to reuse, unless it is given the `cache` of an earlier one.
    """
    peak = output.with_suffix(".peak")
    with output.open("wb") as stream, tempfile.TemporaryDirectory() as empty:
        options["env"] = {**options.get("env", os.environ), "XDG_CACHE_HOME": cache or empty}
        started = time.perf_counter()
        timed = ["/usr/bin/time", "-qf%M", "-o", peak, *argv]
        subprocess.run(timed, stdout=stream, stderr=subprocess.DEVNULL, **options)
        seconds = time.perf_counter() - started
    return Cost(seconds, int(peak.read_text().split()[-1]) / 1024)


def medians(*contenders: Callable[[], Cost], rounds: int = 5) -> list[Cost]:
    """They take turns, so that a busy moment hits all alike."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*results, strict=True)
    ]


def compare(what: str, ours: float, baseline: float, unit: str, target: float) -> bool:
    ratio = ours / baseline
    verdict = "held" if ratio <= target else "MISSED"
    print(
        f"  {what:<34}{ours:8.2f} {unit:<2} against {baseline:7.2f} {unit:<2}"
        f"  ratio {ratio:5.2f}, target {target:5.2f}: {verdict}",
        flush=True,
    )
    return ratio <= target


def llvm_trees() -> tuple[Path, Path] | None:
    """A checkout, and a build with which some of its tests fail."""
    checkout, build = os.environ.get("LLVM_PROJECT_DIR"), os.environ.get("LLVM_BUILD_DIR")
    if checkout and build:
        return Path(checkout).resolve(), Path(build).resolve()
    print("  not measured: the baseline is LLVM's own; set LLVM_PROJECT_DIR and LLVM_BUILD_DIR")
    return None
