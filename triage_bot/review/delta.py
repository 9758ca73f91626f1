"""What one function lost and gained, once names and order are set aside."""

from collections import Counter
from dataclasses import dataclass

from triage_bot.targets.lines import Line, Role


@dataclass(frozen=True)
class Delta:
    removed: list[Line]
    added: list[Line]
    before: int  # instructions
    after: int

    def __bool__(self) -> bool:
        return bool(self.removed or self.added)


def delta(old: list[Line], new: list[Line]) -> Delta:
    return Delta(_without(old, new), _without(new, old), _count(old), _count(new))


def _without(lines: list[Line], others: list[Line]) -> list[Line]:
    spare = dict(Counter([line.shape for line in others]))
    kept = []
    for line in lines:
        if spare.get(line.shape):
            spare[line.shape] -= 1
        else:
            kept.append(line)
    return kept


def _count(lines: list[Line]) -> int:
    return [line.role for line in lines].count(Role.INSTRUCTION)
