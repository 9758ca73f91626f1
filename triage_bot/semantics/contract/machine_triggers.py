"""What the contract's rows for a processor's code look for. See triggers.py."""

from collections.abc import Iterable, Iterator

import regex

from triage_bot.semantics.contract.triggers import Setting, globals_of
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.ir.syntax import Function, Global, walk
from triage_bot.semantics.ir.types import FLOATS, FloatType, VectorType, scalar
from triage_bot.targets.abis import abi_of

# These need a run-time library, or change what a call may assume or must keep.
_REFUSED_ATTRIBUTES = (
    "naked", "interrupt", "safestack", "shadowcallstack", "split-stack", "gc", "prologue", "thunk",
    "alignstack", "no_callee_saved_registers", "no_caller_saved_registers", "cmse_nonsecure_entry",
)  # fmt: skip
_REFUSED_OPTIONS = regex.compile(r"call-saved|reserve-lr|enable-ipra|enable-implicit-null-checks")
_REFUSED_METADATA = ("override-stack-alignment", "absolute_symbol", "NumRegisterParameters")
# The interpreter records a call to such a function, or runs a body that llc does not print.
_OTHER_BODY = ("weak", "linkonce", "available_externally")
# String attributes that another row or the interpreter models, or that only steer the back end.
_KNOWN_ATTRIBUTES = regex.compile(
    "|".join(
        r"""
        target-(cpu|features) tune-cpu use-soft-float (min-legal|prefer)-vector-width
        .*-fp-math(-f32)? less-precise-fpmad reciprocal-estimates no-trapping-math
        no-builtins?(-.*)?
        frame-pointer no-frame-pointer-elim(-non-leaf)? (no-realign-|packed-)stack stackrealign
        backchain (stack-protector-buffer|ssp-buffers|stack-probe|warn-stack)-size probe-stack
        no-stack-arg-probe disable-tail-calls no-jump-tables zero-call-used-regs
        sign-return-address(-key)? branch-(target-enforcement|protection-pauth-lr) ptrauth-returns
        guarded-control-stack hw-shadow-stack patchable-function(-entry|-prefix)? xray-.*
        function-instrument aarch64_(pstate_sm_\w+|\w+_z(a|t0)|za_state_agnostic)
        no(mips16|micromips) (bss|data|rodata)-section alloc-family use-sample-profile
        """.split()  # noqa: SIM905
    )
)
_HAS_SSE2 = regex.compile(r"\+(?:s?sse[2-4]|avx|fma|f16c|xop|aes|pclmul|gfni|sha)")
_CPU_WITHOUT_SSE2 = regex.compile(
    r"|generic|i[3-6]86|pentium(-mmx|pro|[23]|3m)?|k6.*|athlon(-(tbird|4|xp|mp))?|c3(-2)?|geode"
    r"|lakemont|winchip.*"
)
_ROUNDING = ("fadd", "fsub", "fmul", "fdiv", "fptrunc", "sitofp", "uitofp")
_ROUNDING_INTRINSICS = ("llvm.sqrt", "llvm.fmuladd", "llvm.ldexp", "llvm.vector.reduce.f")


def another_convention(setting: Setting) -> Iterator[str]:
    """The driver could not call such code, or be called by it."""
    if not _is_run(setting):
        return
    module, options = setting.module, setting.pipeline.options
    yield from _REFUSED_OPTIONS.findall(" ".join([*options, options.get("mattr", "")]))
    # It prints vs34 as 2, which an assembler takes for vs2.
    if "ppc-vsr-nums-as-vr" in options and "ppc-asm-full-reg-names" not in options:
        yield "ppc-vsr-nums-as-vr"
    yield from (name for name in _REFUSED_METADATA if name in module.text)
    for function in setting.functions:
        yield from _REFUSED_OPTIONS.findall(function.attributes.get("target-features", ""))
        yield from (name for name in _REFUSED_ATTRIBUTES if name in function.attributes)
    for name in sorted({name for function in setting.functions for name in globals_of(function)}):
        if not module.is_function(name) and " thread_local" in (module.source_of("@" + name) or ""):
            yield "thread_local"
    for each in setting.instructions:
        if each.call and module.is_function(callee := each.callee):
            attributes = {**module.function(callee).attributes, **each.call.attributes}
            yield from (n for n in (*_REFUSED_ATTRIBUTES, *_OTHER_BODY) if n in attributes)


def address_of_function(setting: Setting) -> Iterable[str]:
    """Code does not lie where the interpreter takes it to."""
    functions = setting.functions if _is_run(setting) else ()
    return (each.name for each in functions if uses_function_address(setting.module, each))


def uses_function_address(module: Module, function: Function) -> bool:
    return any(
        (each.call and not isinstance(each.call.callee, Global))
        or any(
            isinstance(part, Global) and module.is_function(part.name)
            for operand in each.operands
            for part in walk(operand)
        )
        for each in function.instructions
    )


def unknown_attribute(setting: Setting) -> Iterable[str]:
    return (
        f'"{name}"'
        for function in (setting.functions if _is_run(setting) else ())
        for name in function.attributes
        if not _KNOWN_ATTRIBUTES.fullmatch(name) and f' "{name}"' in setting.module.text
    )


def x87_arithmetic(setting: Setting) -> Iterable[str]:
    """x87 keeps more bits than a float or a double has, until it stores one."""
    rounded = {
        scalar(each.type)
        for each in setting.instructions
        if each.opcode in _ROUNDING or each.callee.startswith(_ROUNDING_INTRINSICS)
    }
    narrow = {FLOATS[name] for name in ("half", "bfloat", "float", "double")}
    return ["x87"] * bool(rounded & narrow and _lacks_sse2(setting))


def x87_moves_bits(setting: Setting) -> Iterable[str]:
    """Loading a signalling NaN quiets it. On 32-bit x86, every float result goes through x87."""
    on_the_way = _is_i386(setting) and any(
        isinstance(each.type, FloatType)
        for instruction in setting.instructions
        if instruction.opcode == "ret" or instruction.call
        for each in (instruction, *instruction.operands)
    )
    made = any(
        each.opcode == "bitcast" and isinstance(scalar(each.type), FloatType)
        for each in setting.instructions
    )
    return ["x87"] * (made and (on_the_way or _lacks_sse2(setting)))


def vector_unit_that_flushes(setting: Setting) -> Iterable[str]:
    """NEON, MVE and AltiVec take a denormal float for zero, whatever the mode is."""
    arm = regex.match(r"arm(?!64)|thumb", setting.pipeline.architecture)
    unit = "NEON or MVE" if arm else "AltiVec" * _lacks_vsx(setting)
    uses = (
        part.type.element == FLOATS["float"]
        if isinstance(part.type, VectorType)
        else each.callee.startswith(("llvm.minimum.f32", "llvm.maximum.f32"))
        for each in (setting.instructions if unit and _is_run(setting) else ())
        for part in (each, *each.operands)
    )
    return [unit] * any(uses)


def _lacks_vsx(setting: Setting) -> bool:
    architecture, own = setting.pipeline.architecture, setting.function.attributes
    chosen = [setting.pipeline.options.get(name, "") for name in ("mcpu", "mattr")]
    text = " ".join([*chosen, own.get("target-cpu", ""), own.get("target-features", "")])
    has_vsx = regex.search(r"pwr(?:[7-9]|1\d)|future|\+vsx|64le", f"{architecture} {text}")
    return architecture.startswith(("ppc", "powerpc")) and ("-vsx" in text or not has_vsx)


def older_nans(setting: Setting) -> Iterable[str]:
    """Before release 6, Mips takes a quiet NaN for a signalling one and the reverse."""
    pipeline = setting.pipeline
    mips = _is_run(setting) and pipeline.architecture.startswith("mips") and setting.has_floats
    return ["Mips"] * (
        mips and "r6" not in pipeline.architecture + pipeline.options.get("mcpu", "")
    )


def _is_run(setting: Setting) -> bool:
    return setting.machine_code and abi_of(setting.pipeline.architecture, "") is not None


def _is_i386(setting: Setting) -> bool:
    return setting.machine_code and bool(
        regex.fullmatch("i[3-6]86|x86", setting.pipeline.architecture)
    )


def _lacks_sse2(setting: Setting) -> bool:
    options = setting.pipeline.options
    for function in setting.functions if setting.machine_code else ():
        features = function.attributes.get("target-features", options.get("mattr", ""))
        cpu = function.attributes.get("target-cpu", options.get("mcpu", ""))
        old = _is_i386(setting) and _CPU_WITHOUT_SSE2.fullmatch(cpu)
        # llc takes `-mattr=sse2` for `-mattr=+sse2`.
        named = regex.sub(r"(^|,)(?=\w)", r"\1+", features)
        if regex.search(r"(^|,)-sse2?\b", features) or (old and not _HAS_SSE2.search(named)):
            return True
    return False
