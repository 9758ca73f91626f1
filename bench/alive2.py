"""How the behaviour check does on Alive2's own pairs of functions, by Alive2's labels.

ALIVE2_DIR=a/copy/of/alive2 python -m bench.alive2 [--list] [--bugs] [NAME...]
"""

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import regex

from triage_bot.records.triage import Behaviour
from triage_bot.semantics.backends.ir import check_function
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.result import Result, guarded

# These pairs ask another question than whether @tgt refines @src.
_LEFT_OUT = regex.compile(
    r"XFAIL|-tgt-is-asm|-disallow-ub-exploitation|-disable-(undef|poison)-input|-bidirectional"
)
# ; ERROR: Value mismatch
_WRONG = regex.compile(r"^; *(ERROR:|CHECK: Transformation doesn't verify)", regex.MULTILINE)
# Whether the pairs are wrong, a status, and the least and the greatest share that may get it
_TARGETS = (
    (True, Behaviour.WRONG, 0.8, 1),
    (True, Behaviour.TESTED, 0, 0.02),
    (True, Behaviour.PROVED, 0, 0),
    (False, Behaviour.WRONG, 0, 0.01),
)


def main(names: Sequence[str] = (), *, bugs: bool = False, listed: bool = False) -> bool:
    """The folder bugs/ holds real miscompiles. It is kept apart so that nothing is tuned to it."""
    if not (copy := os.environ.get("ALIVE2_DIR")):
        print("  not measured: set ALIVE2_DIR to a copy of AliveToolkit/alive2")
        return False
    counts = {True: Counter[Behaviour](), False: Counter[Behaviour]()}
    errors, started = 0, time.process_time()
    for name, text in _pairs(Path(copy) / "tests/alive-tv", names, bugs=bugs):
        wrong, result = bool(_WRONG.search(text)), _checked(text)
        counts[wrong][result.status] += 1
        errors += bool(result.traceback)
        unchecked = result.status is Behaviour.UNCHECKED
        if result.traceback or (
            listed if unchecked else wrong != (result.status is Behaviour.WRONG)
        ):
            print(f"  {_label(wrong)} {name}: {result.status} {_why(result)}")
    for wrong, found in counts.items():
        statuses = ", ".join(f"{found[status]} {status}" for status in Behaviour if found[status])
        print(f"  {found.total()} {_label(wrong)} pairs: {statuses}")
    print(f"  {errors} errors of ours; CPU {time.process_time() - started:.0f} s")
    held = not errors
    for wrong, status, least, most in () if bugs else _TARGETS:
        share = counts[wrong][status] / (counts[wrong].total() or 1)
        held &= (met := least <= share <= most)
        print(
            f"  {_label(wrong)} pairs called {status}: {share:.1%}, "
            f"target {least:.0%} to {most:.0%}: {'held' if met else 'MISSED'}"
        )
    return held


def _pairs(suite: Path, names: Sequence[str], *, bugs: bool) -> Iterator[tuple[str, str]]:
    for file in sorted(suite.rglob("*.srctgt.ll")):
        name = str(file.relative_to(suite)).removesuffix(".srctgt.ll")
        if name.startswith("bugs/") == bugs and (not names or name.startswith(tuple(names))):
            text = file.read_text()
            if not _LEFT_OUT.search(text) and "@src(" in text and "@tgt(" in text:
                yield name, text


def _checked(text: str) -> Result:
    def check() -> Result:
        module = Module(text)
        return check_function(module, "src", (module, replace(module.function("tgt"), name="src")))

    return guarded(check)


def _label(wrong: bool) -> str:
    return "wrong" if wrong else "right"


def _why(result: Result) -> str:
    if example := result.counterexample:
        return f"({', '.join(example.arguments)}): {example.expected} became {example.actual}"
    finding = result.finding
    return result.traceback or (" ".join((finding.kind.name, *finding.texts)) if finding else "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", help="only pairs whose paths start so")
    parser.add_argument("--bugs", action="store_true", help="run bugs/ and nothing else")
    parser.add_argument("--list", dest="listed", action="store_true", help="unchecked pairs too")
    sys.exit(not main(**vars(parser.parse_args())))
