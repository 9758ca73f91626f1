"""Counts what the behaviour check makes of seeded faults."""

from collections import Counter
from dataclasses import dataclass, field

from triage_bot.records.triage import Behaviour
from triage_bot.semantics.result import Result

TARGET = 0.9


@dataclass
class Tally:
    """Faults are only seeded into functions that are proved or tested without them."""

    counts: Counter[tuple[str, Behaviour]] = field(default_factory=Counter)
    missed: list[str] = field(default_factory=list)
    errors: int = 0  # of ours
    target: float = TARGET

    def add(self, kind: str, result: Result, label: str) -> None:
        self.counts[kind, result.status] += 1
        if result.traceback:
            self.errors += 1
            print(f"  an error of ours: {label}\n{result.traceback}")
        if result.status in (Behaviour.TESTED, Behaviour.UNCHECKED):
            why = result.finding.kind.name if result.finding else result.status
            self.missed.append(f"{kind}, {why}: {label}")

    @property
    def share(self) -> float:
        """Of the faults that are not proved harmless."""
        wrong = self._total(Behaviour.WRONG)
        rest = self._total(Behaviour.TESTED) + self._total(Behaviour.UNCHECKED)
        return wrong / (wrong + rest or 1)

    def rows(self) -> list[str]:
        statuses = (Behaviour.WRONG, Behaviour.UNCHECKED, Behaviour.TESTED, Behaviour.PROVED)
        kinds = dict.fromkeys(kind for kind, _ in self.counts)
        table = [
            ("", *(status.value for status in statuses)),
            *((kind, *(self.counts[kind, status] for status in statuses)) for kind in kinds),
            ("all", *map(self._total, statuses)),
        ]
        rows = [
            f"  {name:<22}" + "".join(f"{cell:>10}" for cell in cells) for name, *cells in table
        ]
        verdict = "held" if self.share >= self.target else "MISSED"
        return [*rows, f"  found wrong: {self.share:.1%}, target {self.target:.0%}: {verdict}"]

    def _total(self, wanted: Behaviour) -> int:
        return sum(count for (_, status), count in self.counts.items() if status is wanted)
