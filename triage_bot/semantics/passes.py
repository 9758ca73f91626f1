"""Which RUN lines promise code that behaves as the test's IR does."""

from dataclasses import dataclass, field

import regex

from triage_bot.filecheck.runlines import Prints, RunLine
from triage_bot.filecheck.shell import Invocation
from triage_bot.filecheck.testfile import TestFile
from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.ir.syntax import Attributes
from triage_bot.semantics.unchecked import Unchecked

# Only listed passes are trusted: instrumentation, ABI lowering and atomic-expand go beyond the IR.
# Attribute inference is left out because we would not see whether a new attribute holds.
_WITHIN_A_FUNCTION = frozenset(
    """
    adce aggressive-instcombine alignment-from-assumptions assume-builder assume-simplify
    bdce break-crit-edges callsite-splitting canon-freeze chr codegenprepare
    complex-deinterleaving consthoist constraint-elimination correlated-propagation dce
    dfa-jump-threading div-rem-pairs drop-unnecessary-assumes dse early-cse evl-iv-simplify
    expand-fp expand-large-div-rem expand-memcmp expand-reductions fix-irreducible flatten-cfg
    float2int guard-widening gvn gvn-hoist gvn-sink indvars infer-address-spaces infer-alignment
    inject-tli-mappings instcombine instnamer instsimplify interleaved-access
    interleaved-load-combine irce jump-threading lcssa libcalls-shrinkwrap licm lnicm
    load-store-vectorizer loop-bound-split loop-data-prefetch loop-deletion loop-distribute
    loop-flatten loop-fusion loop-idiom loop-idiom-vectorize loop-instsimplify loop-interchange
    loop-load-elim loop-predication loop-reduce loop-rotate loop-simplify loop-simplifycfg loop-sink
    loop-term-fold loop-unroll loop-unroll-and-jam loop-unroll-full loop-vectorize loop-versioning
    loop-versioning-licm lower-constant-intrinsics lower-expect lower-switch lowerswitch mem2reg
    memcpyopt mergeicmps mergereturn mldst-motion move-auto-init nary-reassociate newgvn normalize
    partially-inline-libcalls reassociate redundant-dbg-inst-elim reg2mem sandbox-vectorizer
    scalarize-masked-mem-intrin scalarizer sccp select-optimize separate-const-offset-from-gep
    simple-loop-unswitch simplifycfg sink slp-vectorizer slsr speculative-execution sroa
    structurizecfg typepromotion unify-loop-exits unreachableblockelim vector-combine
    debugify check-debugify strip-dead-prototypes verify require invalidate no-op-function
    amdgpu-aa amdgpu-aa-wrapper basic-aa tbaa module function cgscc loop loop-mssa repeat
    """.split()  # noqa: SIM905
)
_ACROSS_FUNCTIONS = frozenset(
    """
    always-inline argpromotion constmerge deadargelim default globaldce globalopt hotcoldsplit
    inline inliner-wrapper ipsccp iroutliner mergefunc module-inline partial-inliner devirt
    tailcallelim scc-oz-module-inliner O0 O1 O2 O3 Os Oz
    """.split()  # noqa: SIM905
)
_PARAMETERS = regex.compile(r"<[^<>]*+>")  # instcombine<no-verify-fixpoint>
# -fp-contract, -force-attribute, -aarch64-sve-vector-bits-min
_CHANGES_MEANING = regex.compile(
    r"fp-contract|force-(remove-)?attribute|vector-bits-max|sve-vector-bits"
    r"|load-pass-plugin|^load$|dereferenceable-at-point|assume-default-is-flat"
)
_VECTOR_BITS = regex.compile(r"(?:zvl|riscv-v-vector-bits-min=)(\d{3,5})")  # +zvl256b


@dataclass(frozen=True)
class Pipeline:
    """What an opt RUN line means for the check."""

    triple: str = ""
    layout: str = ""
    across_functions: str = ""  # a pass that looks into callees
    attributes: Attributes = field(default_factory=dict)  # that options give every function
    vectorizes: bool = False  # loops
    forces_width: bool = False
    least_vscale: int = 1  # RISC-V's V has registers of at least 128 bits, and counts in 64

    @property
    def is_plain(self) -> bool:
        """Whether each function's own text says all that a pass may assume."""
        return not (self.across_functions or self.attributes or self.vectorizes)


def compilers_of(test: TestFile, run: RunLine) -> list[Invocation]:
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


def pipeline_of(run: RunLine, opts: list[Invocation]) -> Pipeline:
    passes, words = [], [word for opt in opts for word in opt.argv[1:]]
    attributes = {}
    for option, _, value in (word.lstrip("-").partition("=") for word in words if word[:1] == "-"):
        if "-fp-math" in option:  # -enable-no-nans-fp-math, -denormal-fp-math=preserve-sign
            attributes[option.removeprefix("enable-")] = value.replace("1", "true") or "true"
        elif _CHANGES_MEANING.search(option):
            raise Unchecked(Semantic.OPTION, "-" + option)
    for opt in opts:
        passes += _passes(opt)
    for name in passes:
        if name not in _WITHIN_A_FUNCTION and name not in _ACROSS_FUNCTIONS:
            raise Unchecked(Semantic.PASS, name)
    across = [name for name in passes if name in _ACROSS_FUNCTIONS]
    text = " ".join(words)
    if "globals-aa" in text:
        across.append("globals-aa")
    riscv = run.architecture.startswith("riscv")
    return Pipeline(
        triple=run.triple,
        layout=["", *(value for opt in opts for value in opt.values("data-layout"))][-1],
        across_functions=across[0] if across else "",
        attributes=attributes,
        vectorizes=bool(across) or "loop-vectorize" in passes,
        forces_width="force-vector-width" in text,
        least_vscale=max(map(int, ["128", *_VECTOR_BITS.findall(text)])) // 64 if riscv else 1,
    )


def _passes(opt: Invocation) -> list[str]:
    text = ",".join(opt.values("passes", "p"))
    for _ in range(3):  # parameters can nest
        text = _PARAMETERS.sub("", text)
    named = [name for name in regex.split(r"[,()\s]+", text) if name]
    flags = [word.lstrip("-") for word in opt.argv[1:] if word.startswith("-") and "=" not in word]
    # Without -passes, any flag may name a pass of the legacy pass manager.
    others = ("S", "o", "p", "passes", "mtriple", "mcpu", "mattr", "data-layout", "")
    levels = [flag for flag in flags if flag in _ACROSS_FUNCTIONS]
    if named or levels:
        return named + levels
    return [flag for flag in flags if flag not in others and not flag.startswith("verify")]
