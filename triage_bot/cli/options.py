"""The options that several commands share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from triage_bot.worktree.trees import find_checkout, require_build

Callback = Callable[..., Any]


def _together(*options: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    return lambda command: functools.reduce(lambda inner, add: add(inner), options[::-1], command)


FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FORMAT = click.option(
    "--format",
    type=click.Choice(("text", "json", "markdown", "html")),
    default="text",
    help="markdown is the pull request comment.",
)
CHECKOUT = click.option(
    "--checkout",
    type=FOLDER,
    help="The llvm-project tree. Default: the current repository, or the build's.",
)
FROM = click.option(
    "--from", "folder", type=FOLDER, help="What --output-dir wrote, in place of the last triage."
)
FULL = click.option("--full", is_flag=True, help="Whole diffs, with nothing folded or left out.")
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
# How tests and their new code are run.
RUNNING = _together(
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1),
        default=os.cpu_count() or 1,
        metavar="N",
        help="Tests at a time. Default: one per core.",
    ),
    click.option(
        "--timeout",
        type=click.IntRange(1),
        default=120,
        show_default=True,
        metavar="SECONDS",
        help="For one run of one test.",
    ),
    click.option(
        "--time-budget",
        type=click.FloatRange(0),
        metavar="SECONDS",
        help="Stop after this long, and report what is done.",
    ),
    click.option(
        "--memory-limit",
        type=click.IntRange(0),
        default=4096,
        show_default=True,
        metavar="MIB",
        help="For one process; 0 for none, as sanitizers need.",
    ),
    click.option(
        "--no-sandbox", is_flag=True, help="Run tests with your own rights. Only for your own tree."
    ),
    click.option("--no-semantics", is_flag=True, help="Do not check what the new code computes."),
    click.option(
        "--alive-tv",
        type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
        metavar="FILE",
        help="Alive2's alive-tv. Default: the one on PATH, if any.",
    ),
)
_TRIAGE = _together(
    FORMAT,
    CHECKOUT,
    click.option(
        "--build", type=FOLDER, help="Its build tree: regenerate the checks, and run lit on them."
    ),
    click.option(
        "--base-build", type=FOLDER, help="The base commit's build tree, when there is one."
    ),
    click.option(
        "--patch", type=click.Path(dir_okay=False, path_type=Path), help="Write the fixes here."
    ),
    click.option("--apply", is_flag=True, help="Apply the fixes to the checkout."),
    click.option(
        "--include-suspicious",
        is_flag=True,
        help="With --patch or --apply: suspicious fixes too, but never wrong code.",
    ),
    click.option(
        "--output-dir",
        type=NEW_FOLDER,
        help="Write triage.json, comment.md, report.html and the patches here.",
    ),
    RUNNING,
    click.option("--no-reduce", is_flag=True, help="Do not reduce the inputs of crashes."),
    click.option("--fresh", is_flag=True, help="Reuse nothing from an earlier run."),
    click.option("--exit-code", is_flag=True, help="Exit 1 when tests failed, or if incomplete."),
)


def lit_names(
    context: click.Context, _: click.Parameter, words: tuple[str, ...]
) -> tuple[str, ...]:
    """Pasted without quotes, `LLVM :: CodeGen/a.ll` is three arguments."""
    return tuple("\0".join(words).replace("\0::\0", " :: ").split("\0")) if words else ()


def triage_options(command: Callback) -> Callback:
    """The command gets the checkout that was found, and a build where its options need one."""

    @functools.wraps(command)
    def with_trees(**options: Any) -> Any:
        options["checkout"] = find_checkout(options["checkout"], options["build"])
        for name in ("base_build", "patch", "apply"):
            if options[name] and not options["build"]:
                options["build"] = require_build(options["checkout"], f"--{name.replace('_', '-')}")
        return command(**options)

    return _TRIAGE(with_trees)
