"""FileCheck's command line."""

from collections.abc import Sequence
from dataclasses import dataclass

PREFIX_OPTIONS = ("check-prefix", "check-prefixes")
_WITH_VALUE = (
    *PREFIX_OPTIONS,
    *("comment-prefixes", "implicit-check-not", "input-file", "D"),
    *("dump-input", "dump-input-filter", "dump-input-context"),
)


@dataclass(frozen=True)
class Options:
    check_file: str = ""
    prefixes: tuple[str, ...] = ("CHECK",)
    defined: tuple[tuple[str, str], ...] = ()  # with -D
    implicit_not: tuple[str, ...] = ()
    strict_whitespace: bool = False
    match_full_lines: bool = False
    ignore_case: bool = False
    dag_overlap: bool = False


def read_options(arguments: Sequence[str]) -> Options:
    """`arguments` follow the program's name."""
    given: dict[str, list[str]] = {}
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.lstrip("-").partition("=")
        if not argument.startswith("-"):
            name, value = "", argument
        elif argument.startswith("-D") and len(argument) > 2:
            name, value = "D", argument[2:]
        elif name in _WITH_VALUE and not equals:
            value = next(remaining, "")
        given.setdefault("check-prefix" if name in PREFIX_OPTIONS else name, []).append(value)

    def is_on(flag: str) -> bool:
        return given.get(flag, ["false"])[-1].lower() not in ("false", "0")

    named = [prefix for value in given.get("check-prefix", ()) for prefix in value.split(",")]
    # `-DNAME=text`, `-D#N=4` or `-D#%x,N=4`
    definitions = (value.partition("=") for value in given.get("D", ()))
    return Options(
        check_file=given.get("", [""])[0],
        prefixes=tuple(dict.fromkeys(filter(None, named))) or ("CHECK",),
        defined=tuple((n.rpartition(",")[2].lstrip("#"), value) for n, _, value in definitions),
        implicit_not=tuple(given.get("implicit-check-not", ())),
        strict_whitespace=is_on("strict-whitespace"),
        match_full_lines=is_on("match-full-lines"),
        ignore_case=is_on("ignore-case"),
        dag_overlap=is_on("allow-deprecated-dag-overlap"),
    )
