"""The passes and options whose meaning we know. No other is trusted."""

import regex

# Only listed passes are trusted: instrumentation, ABI lowering and atomic-expand go beyond the IR.
WITHIN_A_FUNCTION = frozenset(
    """
    adce aggressive-instcombine alignment-from-assumptions assume-builder assume-simplify
    bdce break-crit-edges callsite-splitting canon-freeze chr codegenprepare
    complex-deinterleaving consthoist constraint-elimination correlated-propagation dce
    dfa-jump-threading div-rem-pairs drop-unnecessary-assumes dse early-cse evl-iv-simplify
    expand-fp expand-ir-insts expand-large-div-rem expand-memcmp expand-reductions
    fix-irreducible flatten-cfg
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
ACROSS_FUNCTIONS = frozenset(
    """
    always-inline argpromotion constmerge deadargelim default globaldce globalopt hotcoldsplit
    inline inliner-wrapper ipsccp iroutliner mergefunc module-inline partial-inliner devirt
    tailcallelim scc-oz-module-inliner O0 O1 O2 O3 Os Oz
    function-attrs rpo-function-attrs inferattrs attributor attributor-cgscc attributor-light
    attributor-light-cgscc
    """.split()  # noqa: SIM905
)
VECTORIZE_LOOPS = frozenset({"loop-vectorize", "default", "O1", "O2", "O3", "Os", "Oz"})

# These say what is printed, or steer a heuristic. None widens what the compiler may assume.
_PLAIN_OPTIONS = regex.compile(
    "|".join(
        r"""
        S o p f O\d? passes mtriple march mcpu mattr data-layout aa-pipeline codegen-opt-level
        relocation-model code-model target-abi float-abi meabi frame-pointer filetype stats
        debug.* verify.* .*-verify(-.*)? pass-remarks.* print-.* .*-print-.* asm-verbose
        asm-show-inst show-mc-encoding output-asm-variant no-print-imm-hex no-integrated-as
        (data|function)-sections strip-debug run-twice preserve-ll-uselistorder enable-debugify
        disable-.* .*-disable-(?!.*check).* .*-debug-hash .*-require-and-preserve-domtree
        .*-(threshold|limit|cost|budget|penalty|overhead|count|size|bits|factor|depth|width)
        .*-(max|min)-.* (max|min)-.* .*-(max|min|VF|lmul)
        use-constant-(int|fp)-for-.*-splat
        (allow-|enable-)?unroll-.* slp-.* sbvec-.* vectorize.* interleave-loops
        force-(vector|target|tail-folding|widen|ordered|split|streaming|mips|dwarf).*
        force-specialization funcspec-.* prefer-.* scalable-vectorization sve-.* tail-predication
        lv-strided-pointer-ivs hoist-.* sink-.* simplifycfg-.* switch-.* keep-loops
        forward-switch-cond indvars-.* replexitval lsr-.* irce-.* inline-(?!caller).* addr-sink-.*
        simple-loop-unswitch-.* loop-(predication|idiom|fusion|flatten|rotate)-.* consthoist-.*
        licm-control-flow-hoisting instcombine-.* reassociate-.* scalar-evolution-.* gvn-.*
        adce-remove-loops structurizecfg-skip-uniform-regions memcmp-num-loads-per-block pgso
        preserve-alignment-assumptions-during-inlining attributor-(manifest|annotate)-.*
        hints-allow-reordering vector-library
        enable-(masked-)?interleaved-mem-accesses enable-.*-vectorization enable-.*pre
        enable-(loop-.*|vplan-native-path|if-conversion|knowledge-retention|phi-of-ops|dse-.*)
        enable-(unswitch-cost-multiplier|noalias-to-md-conversion|mem-access-versioning)
        enable-(cond-stores-vec|gvn-.*|.*-in-streaming-mode|arm-masked.*)
        (global|fast)-isel.* (.*-)?regalloc regbankselect-.* new-reg-bank-select greedy-.*
        enable-((post-)?misched|shrink-wrap|subreg-liveness|tail-merge|machine-outliner)
        enable-(legalize-types-checking|cse-in-.*|branch-hint|aa-sched-mi)
        misched.* (pre|post)-RA-sched(uler)? early-live-intervals break-anti-dependencies
        machine-(combiner|sink)-.* combiner-.* tail-dup-.* align-.* jump-.* cgpp?-.* pipeliner-.*
        mul-constant-optimization fixup-byte-word-insts lower-interleaved-accesses stackrealign
        trap-unreachable no-trap-after-noreturn stack-symbol-ordering no-x86-call-frame-opt
        (aarch64|arm|loongarch|ppc|riscv|systemz)-(enable|use|force|stress)-(?!.*mass).*
        aarch64-(neon-syntax|redzone) arm-(atomic-cfg-tidy|restrict-it|default-it)
        x86-(asm-syntax|use-.*|cmov-.*|early-ifcvt|speculative-load-hardening|slh-.*|seses-.*)
        x86-enable-apx-for-relocation loongarch-(numeric-reg|annotate-tablejump)
        ppc-(asm-full-reg-names|vsr-nums-as-vr|gpr-icmps|convert-rr-to-ri|late-peephole)
        ppc-(reduce-cr-logicals|formprep-.*|gep-opt|pcrel-linker-opt) arm-memtransfer-tploop
        mips-(jalr-reloc|tail-calls) nvptx-(short-ptr|no-f16-math|no-f32x2|mad-wide-opt)
        amdgpu-(enable-.*|scalarize-global-loads|load-store-vectorizer|bypass-slow-div)
        amdgpu-(atomic-optimizer-strategy|dpp-combine|sdwa-peephole|use-.*|early-ifcvt)
        amdgpu-(vgpr-index-mode|opt-.*|prealloc-sgpr-spill-vgprs|scalar-ir-passes|loop-prefetch)
        enable-amdgpu-aa
        amdgpu-codegenprepare-.* amdgpu-spill-sgpr-to-vgpr amdhsa-code-object-version
        """.split()  # noqa: SIM905
    )
)


def is_known_pass(name: str) -> bool:
    return name in WITHIN_A_FUNCTION or name in ACROSS_FUNCTIONS


def is_plain_option(name: str) -> bool:
    # -loop-flatten-assume-no-overflow is of a family that is otherwise plain.
    licenses = {"assume", "unsafe", "ignore"}.intersection(name.split("-"))
    return not licenses and bool(_PLAIN_OPTIONS.fullmatch(name))
