"""How IR writes a function's denormal modes, in LLVM 23 and before it."""

import regex

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.ir.syntax import Attributes
from triage_bot.semantics.unchecked import Unchecked

_DENORMAL_MODES = frozenset({"ieee", "preservesign", "positivezero", "dynamic"})


def denormal_mode(attributes: Attributes, name: str) -> tuple[str, str]:
    """A function's modes for the results and for the inputs of the named type.

    Each is a word of `denormal_fpenv`: ieee, preservesign, positivezero or dynamic.
    """
    general, _, of_float = attributes.get("denormal_fpenv", "").partition("float")
    general = general or attributes.get("denormal-fp-math", "")
    of_float = of_float or attributes.get("denormal-fp-math-f32", "")
    text = of_float if of_float and name == "float" else general
    modes = regex.findall(r"\w+", text.replace("-", "")) or ["ieee"]
    if not _DENORMAL_MODES.issuperset(modes):
        raise Unchecked(Semantic.UNSUPPORTED, text)
    return modes[0], modes[-1]
