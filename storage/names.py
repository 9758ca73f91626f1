"""Test names, and the numbers that stand for them."""

from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

from sqlalchemy import Connection, bindparam, false, insert, or_, select, update

from .database import Engine, reading
from .records import storable
from .schema import tests

_Item = TypeVar("_Item")
_BATCH = 10_000  # both databases limit a statement's parameters


def batches(items: Collection[_Item]) -> Iterator[list[_Item]]:
    listed = list(items)
    return (listed[start : start + _BATCH] for start in range(0, len(listed), _BATCH))


def assign_numbers(connection: Connection, names: Mapping[str, str]) -> dict[str, int]:
    """Each key's number, given the names by key. Needs an exclusive transaction."""
    known: dict[str, int] = dict(connection.execute(select(tests.c.key, tests.c.number)).all())
    respelt = set(connection.scalars(select(tests.c.key).where(tests.c.name != tests.c.key)))
    following = max(known.values(), default=-1) + 1
    added: list[dict[str, object]] = []
    numbers, renamed = {}, []
    # In order of name, so that a folder's tests are neighbours and a roster compresses well.
    for key in sorted(names):
        stored = key if key in known else storable(key)
        if stored not in known:
            known[stored] = following + len(added)
            added.append({"number": known[stored], "key": stored, "name": storable(names[key])})
        elif names[key] != key and stored not in respelt:
            # Until now only xunit had named it, which loses the dots in folders.
            renamed.append({"which": known[stored], "name": storable(names[key])})
        numbers[key] = known[stored]
    if added:
        connection.execute(insert(tests), added)
    if renamed:
        connection.execute(update(tests).where(tests.c.number == bindparam("which")), renamed)
    return numbers


def find_numbers(engine: Engine, keys: Collection[str]) -> dict[str, int]:
    """The numbers of those keys that have one."""
    query = select(tests.c.key, tests.c.number)
    known: dict[str, int] = {}
    with reading(engine) as connection:
        for batch in batches({storable(key) for key in keys}):
            known.update(connection.execute(query.where(tests.c.key.in_(batch))).all())
    return {key: known[storable(key)] for key in keys if storable(key) in known}


def load_names(engine: Engine, numbers: Collection[int]) -> dict[int, str]:
    query = select(tests.c.number, tests.c.name)
    names: dict[int, str] = {}
    with reading(engine) as connection:
        for batch in batches(numbers):
            names.update(connection.execute(query.where(tests.c.number.in_(batch))).all())
    return names


def keys_under(engine: Engine, prefixes: Collection[str]) -> dict[int, str]:
    """By number, the keys that start with one of a few prefixes."""
    # Byte order, in which a prefix is a range. SQLite's own; PostgreSQL calls it C.
    key = tests.c.key if engine.dialect.name == "sqlite" else tests.c.key.collate("C")
    starts = ((key >= prefix) & (key < f"{prefix}\U0010ffff") for prefix in prefixes)
    query = select(tests.c.number, tests.c.key).where(or_(false(), *starts))
    with reading(engine) as connection:
        return dict(connection.execute(query).all())
