"""Which accesses must not overlap if one of them writes: by !tbaa, or by !noalias."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple, Protocol

from triage_bot.findings.semantics import Semantic
from triage_bot.semantics.interpreter.values import Undefined
from triage_bot.semantics.ir.metadata import Node
from triage_bot.semantics.ir.module import Module
from triage_bot.semantics.unchecked import Unchecked

TAGS = frozenset({"tbaa", "tbaa.struct", "noalias", "alias.scope"})
_MAX_DEPTH = 64  # of a type descriptor, which in a damaged module may be its own parent


class Tag(Hashable, Protocol):
    @property
    def name(self) -> str: ...

    def excludes(self, other: "Tag") -> bool: ...


class Accesses:
    """The accesses with a tag that a run has made so far."""

    def __init__(self) -> None:
        # By object and tag: the start and end of each access, and whether any such has written
        self._seen: dict[int, dict[Tag, dict[tuple[int, int], bool]]] = {}

    def add(self, object_: int, tag: Tag, start: int, end: int, *, writes: bool) -> int:
        """Gives the number of earlier accesses that it had to look at."""
        tags, looked_at = self._seen.setdefault(object_, {}), 0
        for other, spans in tags.items():
            if tag.excludes(other):
                looked_at += len(spans)
                for (low, high), wrote in spans.items():
                    if low < end and start < high and (writes or wrote):
                        raise Undefined(tag.name)
        own = tags.setdefault(tag, {})
        own[start, end] = writes or own.get((start, end), False)
        return looked_at

    def forget_object(self, object_: int) -> None:
        self._seen.pop(object_, None)

    def forget_scope(self, scope: object) -> None:
        """`llvm.experimental.noalias.scope.decl` starts the scope anew."""
        for tags in self._seen.values():
            for tag in [t for t in tags if isinstance(t, _Scopes) and scope in t.own | t.noalias]:
                del tags[tag]


class _Scopes(NamedTuple):
    """An access's !alias.scope and !noalias lists, for one domain."""

    own: frozenset[Node]
    noalias: frozenset[Node]
    name: str = "!noalias"

    def excludes(self, other: Tag) -> bool:
        return isinstance(other, _Scopes) and (
            bool(self.own and self.own <= other.noalias)
            or bool(other.own and other.own <= self.noalias)
        )


class _AccessTag(NamedTuple):
    access: Node
    path: tuple[tuple[Node, int], ...]  # from the base type through the access type to the root
    ancestors: tuple[Node, ...]  # of the access type, from itself on
    name: str = "!tbaa"

    def excludes(self, other: Tag) -> bool:
        """As TypeBasedAliasAnalysis.cpp decides it."""
        if not isinstance(other, _AccessTag) or other is self:
            return False
        common = next((type_ for type_ in self.ancestors if type_ in other.ancestors), None)
        if common is None:
            return False
        for outer, inner in ((self, other), (other, self)):
            if outer.access is outer.path[0][0] is common:
                return False
            base, offset = inner.path[0]
            for type_, at in outer.path:
                if type_ is base:
                    return not (at == offset or type_ is outer.access or base is inner.access)
        return True


def tags_of(module: Module, metadata: Mapping[str, str]) -> list[Tag]:
    tags: list[Tag] = []
    if "tbaa" in metadata:
        tags.append(_access_tag(module.metadata(metadata["tbaa"])))
    own, noalias = (
        set(_nodes(module.metadata(metadata[kind]))) if kind in metadata else set()
        for kind in ("alias.scope", "noalias")
    )
    for domain in dict.fromkeys(map(_domain, own | noalias)):
        lists = (frozenset(s for s in scopes if _domain(s) is domain) for scopes in (own, noalias))
        tags.append(_Scopes(next(lists), next(lists)))
    return tags


def field_tags(module: Module, metadata: Mapping[str, str]) -> list[tuple[int, int, Tag]]:
    """The offset, size and tag of each field that a memcpy's !tbaa.struct lists."""
    items = module.metadata(metadata["tbaa.struct"]).operands if "tbaa.struct" in metadata else ()
    return [
        (offset, size, _access_tag(tag))
        for offset, size, tag in zip(items[::3], items[1::3], items[2::3], strict=False)
        if isinstance(offset, int) and isinstance(size, int) and isinstance(tag, Node)
    ]


def is_invariant(module: Module, metadata: Mapping[str, str]) -> bool:
    """Whether the access promises that its memory never changes."""
    if "tbaa" not in metadata:
        return "invariant.load" in metadata
    tag = module.metadata(metadata["tbaa"]).operands
    flag = tag[2:3] if tag and isinstance(tag[0], str) else tag[3:] if len(tag) == 4 else ()
    return "invariant.load" in metadata or flag == (1,)


def _nodes(node: Node) -> Iterator[Node]:
    return (each for each in node.operands if isinstance(each, Node))


def _domain(scope: Node) -> object:
    return scope.operands[1] if len(scope.operands) > 1 else None


def _access_tag(node: Node) -> _AccessTag:
    match node.operands:
        case (Node() as base, Node() as access, int(offset), *_) if not _has_sizes(base):
            pass
        case (str(), *_):  # the oldest form, in which a scalar type is its own tag
            base, access, offset = node, node, 0
        case _:
            raise Unchecked(Semantic.UNSUPPORTED, "!tbaa")
    return _AccessTag(access, tuple(_path(base, offset)), tuple(t for t, _ in _path(access, 0)))


def _has_sizes(type_: Node) -> bool:
    """The form of `-new-struct-path-tbaa`, in which the parent comes first."""
    return len(type_.operands) > 2 and isinstance(type_.operands[0], Node)


def _path(type_: Node, offset: int) -> Iterator[tuple[Node, int]]:
    """Follows LangRef's ImmediateParent from the type to the root."""
    for _ in range(_MAX_DEPTH):
        yield type_, offset
        items = (*type_.operands[1:], 0)
        fields = [
            (field, at)
            for field, at in zip(items[::2], items[1::2], strict=False)
            if isinstance(field, Node) and isinstance(at, int)
        ]
        if not fields:
            return
        type_, at = next((f for f in reversed(fields) if f[1] <= offset), (fields[0][0], 0))
        offset -= at
