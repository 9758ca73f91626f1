"""Whether new code is the old code, renamed and reordered with every dependency kept.

Each side is cut into blocks of straight-line code. Within a block, a step is known by its text and
by the steps whose results it reads, so names and order drop out. Names that carry a value from
one block to another must map one to one over the whole function.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

from triage_bot.filecheck.patterns import Syntax, pieces
from triage_bot.review.delta import delta
from triage_bot.review.listings import Function
from triage_bot.targets.lines import Line
from triage_bot.targets.steps import FLAGS, IMPLICIT, MEMORY, Convention, Exit, Flow, Step

Source = tuple[int, int] | str  # a step and which of its writes; or a name as the block found it


def is_equivalent(function: Function) -> bool:
    """The proof."""
    return not function.delta and _alike(
        function, function.old.code, function.new.code, exactly=True
    )


def computes_alike(function: Function) -> bool:
    """Enough to fold a function's lines. It ignores padding, and the hazards that call for it."""
    old, new = function.old.unpadded, function.new.unpadded
    return not delta(old, new) and _alike(function, old, new, exactly=False)


def _alike(function: Function, old: list[Line], new: list[Line], exactly: bool) -> bool:
    if not function.complete and _captures(function.old.texts) != _captures(function.new.texts):
        return False
    if all(a.code == b.code for a, b in zip(old, new, strict=True)):
        return True
    if not (flow := function.flow):
        return False
    was, now = steps_of(old, flow), steps_of(new, flow)
    if exactly and flow.in_context:
        was, now = ([s._replace(template=s.template + s.exact) for s in own] for own in (was, now))
    return _same(_Side(was, flow), _Side(now, flow), flow)


def steps_of(lines: list[Line], flow: Flow) -> list[Step]:
    steps = [_step(flow.step, line) for line in lines]
    if flow.in_context:
        steps = flow.in_context(lines, steps)
    if flow.all_in_order or flow.loads_in_order:
        return [_in_order(s) if flow.all_in_order or MEMORY in s.reads else s for s in steps]
    return steps


@lru_cache(maxsize=1 << 15)
def _step(step: Callable[[Line], Step], line: Line) -> Step:
    return step(line)


def _captures(texts: tuple[str, ...]) -> list[str]:
    """What the variables match. The scripts vary this freely, but a person means it."""
    found = (piece for text in texts for piece in pieces(text))
    return sorted(piece.regex for piece in found if piece.syntax is Syntax.DEFINITION)


def _in_order(step: Step) -> Step:
    return step._replace(reads=(*step.reads, MEMORY), writes=(*step.writes, MEMORY))


class _Block:
    """Straight-line code, and where each of its steps gets each value."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps
        self.sources: list[list[Source]] = []
        self.last: dict[str, tuple[int, int]] = {}  # each name's last write
        for index, step in enumerate(steps):
            self.sources.append([self.last.get(name, name) for name in step.reads])
            for position, name in enumerate(step.writes):
                self.last[name] = index, position
        self.inputs = {s for sources in self.sources for s in sources if isinstance(s, str)}

    def unread(self) -> set[str]:
        """Results that the block never reads. Dead code is deleted, so a caller or callee does."""
        read = {source for sources in self.sources for source in sources}
        return {
            name
            for name, place in self.last.items()
            if place not in read
            and name[0] != IMPLICIT
            and MEMORY not in self.steps[place[0]].writes
        }

    def order(
        self, numbers: dict[object, int], fixed: set[str], given: frozenset[str]
    ) -> list[int]:
        """The steps in an order that depends on neither names nor the order given."""
        ids: list[int] = []
        for step, sources in zip(self.steps, self.sources, strict=True):
            inputs = tuple(
                (s if s in fixed or s in given else "") if isinstance(s, str) else (ids[s[0]], s[1])
                for s in sources
            )
            ids.append(numbers.setdefault((step.template, inputs), len(numbers)))
        return sorted(range(len(ids)), key=ids.__getitem__)


class _Side:
    """One side of a function: its blocks, and which names matter beyond a block."""

    def __init__(self, steps: list[Step], flow: Flow) -> None:
        self.blocks = [_Block(block) for block in _blocks(steps)]
        inputs = set[str]().union(*(block.inputs for block in self.blocks))
        written = set[str]().union(*(block.last for block in self.blocks))
        # `shared` names carry a value between blocks; `fixed` names may not be renamed.
        self.shared = inputs | {name for name in written if name[0] == IMPLICIT and name != FLAGS}
        self.fixed = {name for name in inputs | written if name[0] == IMPLICIT}
        self.fixed |= {name for name in inputs - written if not name.startswith(flow.undefined)}
        self.arguments: frozenset[str] = frozenset()
        if flow.convention:
            self._add_convention(flow.convention, written)

    def _add_convention(self, convention: Convention, written: set[str]) -> None:
        entry, *others = self.blocks
        self.arguments = convention.arguments
        # An argument that only the first block reads leaves its register free for other values.
        self.shared -= (convention.arguments | {FLAGS}) - set[str]().union(
            *(block.inputs for block in others)
        )
        preserved = written & convention.preserved
        outside = preserved.union(
            *(convention.read_at(block.steps[-1].exit) - block.last.keys() for block in others)
        )
        self.shared |= outside
        self.fixed |= outside | (self.shared & convention.arguments - entry.last.keys())
        if any(block.steps[-1].exit in (Exit.CALL, Exit.UNKNOWN) for block in self.blocks):
            self.fixed |= self.shared & convention.scratch


def _blocks(steps: list[Step]) -> Iterator[list[Step]]:
    block: list[Step] = []
    for step in steps:
        if step.label and block:
            yield block
            block = []
        block.append(step)
        if step.exit:
            yield block
            block = []
    if block:
        yield block


def _same(old: _Side, new: _Side, flow: Flow) -> bool:
    if [len(block.steps) for block in old.blocks] != [len(block.steps) for block in new.blocks]:
        return False
    renamed: set[tuple[str, str]] = set()
    for a, b in zip(old.blocks, new.blocks, strict=True):
        pairs = _pair_names(a, b, old, new, flow)
        if pairs is None:
            return False
        renamed |= pairs
    one_to_one = len(renamed) == len(dict(renamed)) == len({now for _, now in renamed})
    return one_to_one and all(
        was == now or (was not in old.fixed and now not in new.fixed) for was, now in renamed
    )


def _pair_names(
    a: _Block, b: _Block, old: _Side, new: _Side, flow: Flow
) -> set[tuple[str, str]] | None:
    """Match two blocks step for step: the renaming that this needs, or None if none will do."""
    numbers: dict[object, int] = {}
    # A register holds an argument on entry, whatever it is renamed to later.
    given = old.arguments if a is old.blocks[0] else frozenset()
    orders = a.order(numbers, old.fixed, given), b.order(numbers, new.fixed, given)
    partner = dict(zip(*orders, strict=True))
    pairs = set()
    for i, j in partner.items():
        if a.steps[i].template != b.steps[j].template or len(a.sources[i]) != len(b.sources[j]):
            return None
        for was, now in zip(a.sources[i], b.sources[j], strict=True):
            if isinstance(was, tuple):
                if (partner[was[0]], was[1]) != now:
                    return None
            elif isinstance(now, str) and was not in given and now not in given:
                pairs.add((was, now))
            elif was != now:
                return None

    by_name = flow.convention.read_at(a.steps[-1].exit) if flow.convention else frozenset()
    if flow.convention and a.steps[-1].exit in (Exit.CALL, Exit.RETURN):
        unread = (a.unread() - old.shared) | (b.unread() - new.shared)
        by_name |= unread & flow.convention.scratch  # Flags carry nothing out of a function.
    left, right = (
        {
            place: name
            for name, place in block.last.items()
            if name in by_name or name in side.shared
        }
        for block, side in ((a, old), (b, new))
    )
    for (index, position), was in left.items():
        now = right.pop((partner[index], position), "")
        if not now or (was != now and (was in by_name or now in by_name)):
            return None
        if was in old.shared or now in new.shared:
            pairs.add((was, now))
    return None if right else pairs
