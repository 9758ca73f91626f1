"""Which files lit takes for tests, as far as its configuration files say without being run."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePosixPath

from triage_bot.findings.coverage import Lost
from triage_bot.findings.finding import Finding

_SUITE_CONFIGS = ("lit.cfg.py", "lit.cfg")
CONFIGS = (*_SUITE_CONFIGS, "lit.local.cfg", "lit.local.cfg.py")

_TEST_FOLDERS = {"test", "tests", "cross-project-tests"}
# For a suite whose configuration does not spell its suffixes out.
_USUAL_SUFFIXES = frozenset(
    """.ll .mir .s .S .c .cc .cpp .cppm .m .mm .cu .hip .cl .clcpp .hlsl .i .cir .td .mlir .pdll
    .fir .f .F .f90 .F90 .f95 .cuf .test .txt .yaml .objtxt .py""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Config:
    """What holds in one folder."""

    suffixes: frozenset[str] = _USUAL_SUFFIXES
    excludes: frozenset[str] = frozenset({"Inputs"})
    # For each `config.unsupported` that is set, its condition as written; "" if it has none.
    unsupported: tuple[str, ...] = ()
    depends_on: frozenset[str] = frozenset()  # the strings and attributes in those conditions

    def after(self, text: str) -> "Config":
        """Once a file with this text has been loaded. One that we cannot read changes nothing."""
        config = self
        try:
            for statement, conditions in _statements(ast.parse(text).body, ()):
                config = _applied(config, statement, conditions)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return self
        return config


def in_test_folder(path: str) -> bool:
    return not _TEST_FOLDERS.isdisjoint(path.split("/")[:-1])


def in_a_suite(path: str, files: Mapping[str, str]) -> bool:
    return any(name in files for name in configs_above(path) if name.endswith(_SUITE_CONFIGS))


def configs_above(path: str) -> list[str]:
    """Where the files that configure this path would be, in the order that lit loads them."""
    return [str(folder / name) for folder in PurePosixPath(path).parents[::-1] for name in CONFIGS]


def why_not_run(path: str, files: Mapping[str, str]) -> Finding | None:
    """None for a test that lit runs on some machine. `files` holds configurations, by path."""
    if not in_test_folder(path):
        return Finding(Lost.OUTSIDE_SUITE, ("",))
    config, excluded = _config_of(path, files)
    name = PurePosixPath(path)
    if excluded or name.name.startswith("."):
        return Finding(Lost.EXCLUDED, (excluded or name.name,))
    if name.suffix not in config.suffixes:
        return Finding(Lost.SUFFIX, (name.suffix,))
    return Finding(Lost.UNSUPPORTED, ("",)) if "" in config.unsupported else None


def new_condition(path: str, old: Mapping[str, str], new: Mapping[str, str]) -> Finding | None:
    """Whether `config.unsupported` now depends on more. A condition may be spelled anew."""
    before, after = (_config_of(path, files)[0] for files in (old, new))
    added = [condition for condition in after.unsupported if condition not in before.unsupported]
    if added and after.depends_on - before.depends_on:
        return Finding(Lost.UNSUPPORTED, (added[0],))
    return None


def _config_of(path: str, files: Mapping[str, str]) -> tuple[Config, str | None]:
    """Also the part of the path that is excluded, if one is."""
    config, folder = Config(), ""
    for part in path.split("/"):
        for name in CONFIGS:
            if text := files.get(folder + name):
                config = _loaded(Config() if name in _SUITE_CONFIGS else config, text)
        if part in config.excludes:
            return config, part
        folder += f"{part}/"
    return config, None


_loaded = lru_cache(maxsize=256)(Config.after)  # a folder can hold thousands of tests


def _statements(
    body: list[ast.stmt], conditions: tuple[ast.expr, ...]
) -> Iterator[tuple[ast.stmt, tuple[ast.expr, ...]]]:
    """Each with the conditions of the `if`s around it."""
    for statement in body:
        if isinstance(statement, ast.If):
            yield from _statements(statement.body, (*conditions, statement.test))
            otherwise = ast.UnaryOp(ast.Not(), statement.test)
            yield from _statements(statement.orelse, (*conditions, otherwise))
        else:
            yield statement, conditions


def _applied(config: Config, statement: ast.stmt, conditions: tuple[ast.expr, ...]) -> Config:
    """Where a condition decides, as on the machine that runs the most tests."""
    match statement:
        case ast.Assign([ast.Attribute(ast.Name("config"), name)], value):
            how = "="
        case ast.AugAssign(ast.Attribute(ast.Name("config"), name), ast.Add() | ast.BitOr(), value):
            how = "add"
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Attribute(ast.Name("config"), name), how), [value])
        ):
            pass
        case _:
            return config
    if name == "unsupported":
        return _with_unsupported(config, value, conditions)
    strings, removes = _strings(value), how in ("remove", "discard")
    literal = isinstance(value, ast.List | ast.Set | ast.Tuple | ast.Constant)
    if name == "excludes" and not conditions:
        kept = frozenset() if how == "=" and literal else config.excludes
        return replace(config, excludes=kept - strings if removes else kept | strings)
    if name != "suffixes" or (removes and conditions):
        return config
    if removes:
        return replace(config, suffixes=config.suffixes - strings)
    if how == "=" and literal and not conditions:
        return replace(config, suffixes=strings)
    unknown = frozenset() if strings else _USUAL_SUFFIXES
    return replace(config, suffixes=config.suffixes | strings | unknown)


def _with_unsupported(config: Config, value: ast.expr, conditions: tuple[ast.expr, ...]) -> Config:
    if not isinstance(value, ast.Constant):
        conditions = (*conditions, value)
    elif not value.value:
        return replace(config, unsupported=(), depends_on=frozenset())
    nodes = [node for condition in conditions for node in ast.walk(condition)]
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)} - {"root"}
    text = " and ".join(map(ast.unparse, conditions))
    depends_on = config.depends_on.union(names or [text], *map(_strings, conditions))
    return replace(config, unsupported=(*config.unsupported, text), depends_on=depends_on)


def _strings(value: ast.expr) -> frozenset[str]:
    constants = (node.value for node in ast.walk(value) if isinstance(node, ast.Constant))
    return frozenset(constant for constant in constants if isinstance(constant, str))
