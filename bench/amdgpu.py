"""AMDGPU: the share that is tested, false alarms, seeded faults and cost, on LLVM's own tests.

A block is the code of one function under one RUN line. It is read from the committed check lines,
or with --compile from the output of LLVM_BUILD_DIR's llc.

python -m bench.amdgpu [--blocks N] [--faults N] [--seed N] [--compile] [--plain] [--list REASON]
"""

import argparse
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from bench.amdgpu_faults import FAULTS
from bench.compiling import output_of
from bench.measure import llvm_trees
from bench.seeding import Tally
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.gpu import GpuCode
from triage_bot.records.triage import Behaviour
from triage_bot.render.sentences import sentences
from triage_bot.semantics.backends.amdgpu.check import check_amdgpu
from triage_bot.semantics.backends.amdgpu.reader import bodies
from triage_bot.semantics.backends.machine.source import spelled_out
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.job import Job
from triage_bot.semantics.result import Result

_TESTED, _FOUND, _SECONDS = 0.7, 0.85, 0.05  # the targets
_FOLDER = "llvm/test/CodeGen/AMDGPU"
_LABEL = re.compile(rb'-LABEL: *"?([\w.$-]+)"?:\n')
_NOT_PLAIN = re.compile(
    r"\b(?:asm|atomic|atomicrmw|cmpxchg|fence)\b|@llvm\.(?:r600|amdgcn)\.(?!work\w+\.id)"
)
_COMMENT = re.compile(r"^;.*\n", re.MULTILINE)
_FUNCTION = re.compile(r'^define [^\n]*?@"?([\w.$-]+)"?\((?:.*+\n(?!\}))*+.*+\n\}', re.MULTILINE)


def main(
    blocks: int = 600,
    faults: int = 60,
    seed: int = 0,
    compile: bool = False,
    only_plain: bool = False,
    listed: Sequence[str] = (),
) -> bool:
    """About `faults` of the blocks get faults, if tested. A `wrong` is for a person to judge."""
    if not (trees := llvm_trees()):
        return False
    statuses: Counter[tuple[bool, Behaviour]] = Counter()
    reasons, tally, seconds, errors = Counter[str](), Tally(target=_FOUND), 0.0, 0
    for job, plain in _sample(trees[0], blocks, seed, only_plain):
        if compile and not (job := replace(job, output=output_of(job, trees[1]))).output:
            continue
        job.after.view(job.run.prefixes)  # the pipeline has read the test before it checks it
        started = time.process_time()
        (results,) = check_amdgpu([job], Resources())
        seconds += time.process_time() - started
        for name, result in results.items():
            statuses[plain[name], result.status] += 1
            errors += bool(result.traceback)
            _report(f"{job.path}:{job.run.line} @{name}", result, listed)
            if result.finding and plain[name]:
                named = result.finding.texts[:1] if result.blocks is None else ()
                reasons[" ".join((result.finding.kind.name, *named))] += 1
            if result.status is Behaviour.TESTED and Random(name).random() * blocks < faults:
                _seed(job, name, tally)
    shares = []
    for title, kinds in (("plain IR", (True,)), ("all", (True, False))):
        counts = {status: sum(statuses[kind, status] for kind in kinds) for status in Behaviour}
        shares.append(counts[Behaviour.TESTED] / (sum(counts.values()) or 1))
        told = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
        print(f"  {title}: {sum(counts.values())} blocks, {shares[-1]:.1%} tested ({told})")
    print("  plain and unchecked: " + ", ".join(f"{n} {why}" for why, n in reasons.most_common(70)))
    each = seconds / (statuses.total() or 1)
    print(f"  {1000 * each:.0f} ms of CPU a function; {errors + tally.errors} errors of ours")
    print(*tally.rows(), *(tally.missed if "missed" in listed else ()), sep="\n")
    waits = all(
        status is Behaviour.WRONG for kind, status in tally.counts if kind == "dropped wait"
    )
    held = shares[0] >= _TESTED and tally.share >= _FOUND and waits and each <= _SECONDS
    return held and not errors + tally.errors


def _report(place: str, result: Result, listed: Sequence[str]) -> None:
    if example := result.counterexample:
        inputs = ", ".join(example.arguments)[:200]
        print(f"  wrong: {place}({inputs}): {example.expected[:100]} but {example.actual[:200]}")
    elif result.finding and (result.traceback or result.finding.kind.name in listed):
        print(f"  unchecked: {place}: {result.traceback or sentences([result.finding])[0]}")
    sys.stdout.flush()


def _sample(
    checkout: Path, count: int, seed: int, only_plain: bool
) -> Iterator[tuple[Job, dict[str, bool]]]:
    """Blocks drawn evenly from all tests, each with whether its function's IR is plain."""
    found = []
    for file in sorted((checkout / _FOLDER).rglob("*.ll")):
        data = file.read_bytes()
        if b"update_llc_test_checks" in data[:200]:
            for label in _LABEL.finditer(data):
                prefix = data[data.rfind(b"\n", 0, label.start()) : label.start()].strip(b"\n; ")
                found.append((file, prefix.decode(), label[1].decode()))
    by_file: dict[Path, list[list[str]]] = {}
    for file, *label in sorted(Random(seed).sample(found, min(count, len(found)))):
        by_file.setdefault(file, []).append(label)
    for file, labels in by_file.items():
        text = file.read_text(errors="replace")
        plain = {
            each[1]: not _NOT_PLAIN.search(_COMMENT.sub("", each[0]))
            for each in _FUNCTION.finditer(text)
        }
        labels = [each for each in labels if plain.get(each[1], False) or not only_plain]
        test = _with_only(text, {name for _, name in labels}) if labels else TestFile("")
        by_run: dict[int, dict[str, bool]] = {}
        for prefix, name in labels:
            runs = [r for r in test.runs if prefix in r.prefixes and r.architecture == "amdgcn"]
            if runs and name in plain:
                by_run.setdefault(Random(name).choice(runs).line, {})[name] = plain[name]
        for line, names in by_run.items():
            path = str(file.relative_to(checkout / _FOLDER))
            yield Job(path, test.run_at(line), TestFile(""), test, tuple(names)), names


def _with_only(text: str, names: set[str]) -> TestFile:
    """The other functions become declarations, since some tests take seconds to read or compile."""

    def kept(function: re.Match[str]) -> str:
        header = function[0].partition("\n")[0].rstrip()
        if function[1] in names or not header.endswith("{") or "!" in header:
            return function[0]
        declared = re.sub(r"^define( internal| private| weak\w*| linkonce\w*)?", "declare", header)
        return declared.removesuffix("{")

    return TestFile(_FUNCTION.sub(kept, text))


def _seed(job: Job, name: str, tally: Tally) -> None:
    code = bodies(job.output)[name].split("\n") if job.output else None
    lines = [each.strip() for each in code or spelled_out(job.after, job.run.prefixes, name)]
    end = next((n for n, line in enumerate(lines) if line.startswith(".section")), len(lines))
    for kind, fault in FAULTS.items():
        random = Random(f"{job.path} {name} {kind}")
        places = [(n, new) for n in range(end) if (new := fault(lines, n, random)) is not None]
        if places:
            number, new = random.choice(places)
            edited = "\n\t".join([*lines[:number], new, *lines[number + 1 :]])
            output = f"\t.type\t{name},@function\n{name}:\n{edited}"
            (results,) = check_amdgpu([replace(job, functions=(name,), output=output)], Resources())
            result = results[name]
            # No compiler would print what the edit made of the line.
            if not (result.finding and result.finding.kind is GpuCode.UNKNOWN_INSTRUCTION):
                tally.add(
                    kind, result, f"{job.path}:{job.run.line} @{name}: {lines[number]} => {new}"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--blocks", type=int, default=600)
    parser.add_argument("--faults", type=int, default=60, help="about how many blocks get some")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--plain", dest="only_plain", action="store_true", help="skip the rest")
    parser.add_argument("--list", dest="listed", action="append", default=[], metavar="REASON")
    sys.exit(not main(**vars(parser.parse_args())))
