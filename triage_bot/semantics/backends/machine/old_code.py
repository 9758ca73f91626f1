"""The old machine code as the reference, for IR that the interpreter cannot run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

import regex

from triage_bot.findings.finding import Finding
from triage_bot.findings.semantics import Assumed, Semantic
from triage_bot.semantics.backends.machine.linking import Code
from triage_bot.semantics.candidate import Observation, Resources, Subject
from triage_bot.semantics.contract.table import Contract
from triage_bot.semantics.inputs.sample import Sample, Trial
from triage_bot.semantics.interpreter.run import Inputs, Outcome
from triage_bot.semantics.interpreter.values import Block, Pointer, Value, leaves
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.reference import Reference
from triage_bot.semantics.result import Result, Results, gave_up
from triage_bot.semantics.search import check_functions
from triage_bot.semantics.unchecked import Unchecked

_INPUTS = 40
_BEFORE, _AFTER = 256, 1024  # bytes around a pointer argument that are filled and compared
_CONTRACT = Contract(hardware=True, old_code=True)

# %r = call i32 @llvm.x86.sse2.pmovmskb.128(...), call void asm "nop", ""()
_CALL = regex.compile(r"^[ \t]*+(%\S++ = )?(?:\w++ )?(?:call|callbr|invoke) (.*+)", regex.MULTILINE)
_GLOBAL = regex.compile(r"@([^\s(]*+)")
_ORDERED = regex.compile(r"\b(?:atomic|volatile|fence|cmpxchg|atomicrmw|strictfp)\b")
_BRANCH = regex.compile(r"\b(?:br i1|switch|indirectbr) ")  # nothing would say which blocks ran
# Intrinsics that only compute, load or store. No run would show that a barrier has gone.
_ONLY_COMPUTES = regex.compile(
    r"llvm\.(?!.*(?:fence|flush|csr|pause|monitor|mwait|prefetch|\.prf|ffr|ld[nf]f1|vscr|vzero))"
    r"(?:aarch64\.(?:neon|sve|crypto|crc32|sisd)|arm\.(?:neon|mve|crc32)|loongarch\.(?:la?sx|crc)"
    r"|riscv\.(?:v|seg|masked\.strided|tuple|clmul|orc|brev|aes|sha|sm[34]|xperm|zip|unzip)"
    r"|x86\.(?:sss?e|avx|fma|aesni|pclmul|bmi|xop|tbm|sha|vcvt|vgf|addcarry|subborrow)"
    r"|ppc\.(?:altivec|vsx)|s390\.v|(?:experimental\.)?(?:vp|vector|masked)\."
    r"|(?!experimental|read|get|reset|set)[a-z0-9]++(?:\.sat|\.with\.overflow)?(?:\.\w*\d\w*+)++$)"
)


def comparable(module: Module, results: Results) -> list[str]:
    """Of the functions that the interpreter does not know, those whose whole effect shows in their
    result and behind their pointer arguments."""
    kinds = (Semantic.UNSUPPORTED, Semantic.UNREADABLE)
    unknown = (
        name for name, each in results.items() if each.finding and each.finding.kind in kinds
    )
    bodies = {name: (module.source_of("@" + name) or "").partition("{\n")[2] for name in unknown}
    return [name for name, body in bodies.items() if body and _only_computes(body)]


def _only_computes(body: str) -> bool:
    calls = [(bool(result), text) for result, text in _CALL.findall(body)]
    return (
        not _ORDERED.search(body)
        and not _BRANCH.search(body)
        and all(map(_ONLY_COMPUTES.match, _GLOBAL.findall(body)))
        and all("@llvm." in text or (has_result and " asm " in text) for has_result, text in calls)
        and all(has_result or "ptr" in text for has_result, text in calls)
    )


def emptied(module: Module, names: Sequence[str]) -> str:
    """The module with these functions' bodies left out. The driver needs only their signatures."""
    text = module.text
    for name in names:
        with suppress(Unchecked):  # it stays unchecked, for the same reason
            whole, type_ = module.source_of("@" + name) or "", module.declaration(name).result
            value = f"{type_} zeroinitializer".replace("void zeroinitializer", "void")
            header = whole.partition("{\n")[0]
            text = text.replace(whole, f"{header}{{\n  ret {value}\n}}\n")
    return text


def check_against_old_code(
    names: Sequence[str], module: Module, new: Code, old: Callable[[], Code], resources: Resources
) -> Results:
    """`module` is the emptied one."""
    subjects: dict[str, list[Subject]] = {}
    results: Results = {}
    for name in names:
        try:
            resources.check_time()
            new.entry(name)
            subjects[name] = [
                Subject(name, _sample(module, name, new.vscale(bits)), False, bits)
                for bits in new.vector_lengths(name)
            ]
        except Exception as error:
            results[name] = gave_up(error)
    twice = [replace(each, trials=_twice(each.sample)) for own in subjects.values() for each in own]
    for subject, observations in zip(twice, old().run(twice) if twice else (), strict=True):
        if refusal := _learn(subject, list(observations)):
            results[subject.name] = refusal
    names = [name for name in subjects if name not in results]
    found = check_functions(names, subjects.__getitem__, new, old, resources)
    near = (Finding(Assumed.MEMORY_NEAR_POINTERS),)
    return results | {
        name: replace(result, assumed=near * _takes_pointers(module, name))
        for name, result in found.items()
    }


def _takes_pointers(module: Module, name: str) -> bool:
    return any("ptr" in str(parameter.type) for parameter in module.function(name).parameters)


def _sample(module: Module, name: str, vscale: int) -> Sample:
    return Sample(_OldCode(module, name, vscale), _INPUTS, small=_takes_pointers(module, name))


def _twice(sample: Sample) -> list[Trial]:
    """Each input with two fillings of the registers that hold nothing. An input with a large
    number, which may be an offset, comes last, since a crash ends the process."""

    def largest(trial: Trial) -> int:
        values = list(leaves(trial.inputs.arguments))
        return max(
            each.address % 16 * 99 if isinstance(each, Pointer) else each for each in [0, *values]
        )

    trials = [
        t for t in sample if all(getattr(v, "block", True) for v in leaves(t.inputs.arguments))
    ]
    ordered = sorted(trials, key=largest)
    return [each for trial in ordered for each in (trial, replace(trial, seed=~trial.seed))]


def _learn(subject: Subject, observations: Sequence[Observation | Unchecked]) -> Result | None:
    """Tells the reference what the old code did. A result says why it could not run."""
    reference, kept = subject.reference, []
    assert isinstance(reference, _OldCode)
    for each in observations:
        if isinstance(each, Unchecked):
            absent = each.finding.kind is Semantic.NOT_IN_OUTPUT
            return gave_up(Unchecked(Semantic.NO_OLD_CODE) if absent else each)
    outcomes = [each.outcome for each in observations if isinstance(each, Observation)]
    for trial, one, other in zip(subject.trials[::2], outcomes[::2], outcomes[1::2], strict=False):
        if not (one.undefined or other.undefined):
            addresses = one.memory.keys() | other.memory.keys()
            memory = {a: _stable(one.memory.get(a), other.memory.get(a)) for a in addresses}
            value = _stable(one.value, other.value)
            reference.observed[trial.inputs] = Outcome(value, memory, blocks={0})
            kept.append(trial)
    subject.sample.keep(kept)
    return None


def _stable(one: Value, other: Value) -> Value:
    """A lane that depends on a register which held nothing is undefined."""
    if isinstance(one, tuple):
        return tuple(map(_stable, one, other))
    return one if one == other else None


class _OldCode(Reference):
    def __init__(self, module: Module, name: str, vscale: int) -> None:
        super().__init__(module, name, _CONTRACT, vscale)
        self.observed: dict[Inputs, Outcome] = {}
        self._images: dict[Inputs, list[tuple[int, bytes]]] = {}

    def expected(self, inputs: Inputs, steps: int = 0) -> Outcome:
        return self.observed.get(inputs) or super().expected(inputs, steps)

    def counts(self, inputs: Inputs) -> bool:
        """A function with no result shows nothing unless it stores."""
        seen = self.observed.get(inputs)
        shown = leaves((seen.value, *seen.memory.values())) if seen else [0]
        return any(each is not None for each in shown)

    def windows(self, inputs: Inputs) -> Iterator[tuple[Block, range]]:
        pointers = (each for each in leaves(inputs.arguments) if isinstance(each, Pointer))
        for block in dict.fromkeys(each.block for each in pointers if each.block):
            start, end = block.origin - _BEFORE, block.origin + _AFTER
            yield block, range(max(start, block.start), min(end, block.end))

    def image(self, inputs: Inputs) -> list[tuple[int, bytes]]:
        if inputs not in self._images:
            random, spans = Random(len(self._images)), (span for _, span in self.windows(inputs))
            self._images[inputs] = [(span.start, random.randbytes(len(span))) for span in spans]
            for start, data in self._images[inputs]:
                self.source.memory.known(inputs, 0).update(enumerate(data, start))
        return self._images[inputs]
