"""FileCheck's "possible intended match" goes by edit distance, and may be any line at all."""

import re

from triage_bot.records.triage import Check, Drift

SAME_INSTRUCTION = (Drift.REG_COUNT, Drift.REGISTER, Drift.OPERAND, Drift.COST)
# `{{.*}}` and `[[X:%.*]]`, which say nothing of the line; or else a word
_WORD = re.compile(r"\{\{.{0,200}?\}\}|\[\[.{0,200}?\]\]|([A-Za-z][A-Za-z\d]*+|\d++)")


def line_found(check: Check) -> str | None:
    """The line to show beside the expected one. A guess needs half of the pattern's words."""
    if not check.guessed or check.drift in SAME_INSTRUCTION:
        return check.actual
    wanted = [word for word in _WORD.findall(check.expected or "") if word]
    has = set(_WORD.findall(check.actual or ""))
    return check.actual if 2 * sum(word in has for word in wanted) >= len(wanted) else None
