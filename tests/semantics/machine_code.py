"""Compiles small functions with the real llc, and checks its output as it is or after an edit."""

import re
import subprocess
from dataclasses import dataclass

import pytest

from triage_bot.filecheck.testfile import TestFile
from triage_bot.semantics.backends.machine import tools
from triage_bot.semantics.backends.table import backend_of
from triage_bot.semantics.candidate import Resources
from triage_bot.semantics.job import Job
from triage_bot.targets.abis import abi_of

X86 = "-mtriple=x86_64"
AARCH64 = "-mtriple=aarch64"
RISCV = "-mtriple=riscv64 -mattr=+m,+d"
LOONGARCH = "-mtriple=loongarch64 -mattr=+d,-lsx"
PTX = "-mtriple=nvptx64 -mcpu=sm_90 -mattr=+ptx80"
CPUS = [X86, AARCH64, RISCV, LOONGARCH]
MORE_CPUS = [
    "-mtriple=riscv32",
    "-mtriple=i686",
    "-mtriple=aarch64_be",
    "-mtriple=armeb-eabi",
    "-mtriple=thumbv8.1m.main -mattr=+mve.fp -float-abi=hard",
    "-mtriple=powerpc64le-linux -mcpu=pwr10 -ppc-asm-full-reg-names -ppc-vsr-nums-as-vr",
    "-mtriple=powerpc64",
    "-mtriple=s390x",
    "-mtriple=mipsel -relocation-model=pic",
    "-mtriple=mipsisa64r6",
]
DARWIN = ["-mtriple=x86_64-apple-macosx", "-mtriple=arm64-apple-ios"]


@dataclass
class Lab:
    llc: object
    executor: object

    def job(self, options, ir, edit=str, **fields):
        test = TestFile(f"; RUN: llc < %s {options} | FileCheck %s\n{ir}")
        output = subprocess.check_output([self.llc, *options.split()], input=test.text, text=True)
        edited = edit(output)
        assert edit is str or edited != output, output
        names = tuple(name for name in test.functions if name)
        known = {"before": test, "after": test, "functions": names, "output": edited}
        return Job("t.ll", test.runs[0], **(known | fields))

    def run(self, job):
        abi = abi_of(job.run.architecture, "")
        if abi and not (tools.runs_natively(abi) or tools.emulator(abi)):
            pytest.skip(f"needs {tools.emulator_name(abi)}: run .ci/install-system tests")
        (results,) = backend_of(job.run).check([job], Resources(self.executor))
        assert not any(each.traceback for each in results.values()), results
        return results

    def check(self, options, ir, edit=str, **fields):
        return self.run(self.job(options, ir, edit, **fields))

    def statuses(self, options, ir, edit=str):
        """Each function's status or, where it is unchecked, the name of the reason."""
        results = self.check(options, ir, edit).items()
        return {name: r.finding.kind.name if r.finding else str(r.status) for name, r in results}


def function(signature, *lines):
    return f"define {signature} nounwind {{\n" + "\n".join(lines) + "\n}\n"


def replacing(old, new):
    """An edit of the output. Any blank in `old` also matches a tab."""
    pattern = r"\s+".join(map(re.escape, old.split()))
    return lambda output: re.sub(pattern, new, output, count=1)
