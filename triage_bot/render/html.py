"""One run as one page. It tells the comment's story, with nothing left out."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from triage_bot.records.triage import (
    Behaviour,
    Crash,
    FailingTest,
    FunctionBehaviour,
    Semantics,
    Triage,
)
from triage_bot.render import addresses, behaviour, evidence, instructions, overview
from triage_bot.render.commands import APPLY, reproducer
from triage_bot.render.excerpts import excerpt, what_to_read
from triage_bot.render.groups import Group, Groups, by_cause, in_reading_order, short_names
from triage_bot.render.pages import environment
from triage_bot.render.patches import DEFAULT_PATCH, PATCHES, patch_files

# Characters of all diffs together. A browser stalls on much more.
_DIFF_ROOM = 10_000_000
_EXCERPT_LINES = 30


def render_html(
    triage: Triage,
    *,
    subject: str | None = None,
    links: Mapping[str, str] = MappingProxyType({}),
    patches_at: str | None = None,
) -> str:
    """`subject` says which run this is, and `links` maps labels to URLs.

    `patches_at` goes before a patch file's name to make its URL. It is None if there are no files.
    """
    groups = in_reading_order(triage)
    files = patch_files(triage)
    options = {
        "group": [(group.word, group.happened) for group in groups],
        "cause": [(n, f"{n}: {cause.title}") for n, cause in enumerate(triage.causes, 1)],
        "kind": [(g.kind, overview.directive(g.kind)) for g in triage.by_kind if g.kind],
    }
    return environment.get_template("run.html").render(
        triage=triage,
        subject=subject,
        links=links,
        sections={group: by_cause(triage, tests) for group, tests in groups.items()},
        groups=groups,
        short=short_names(triage.tests),
        options=options,
        patches={name: (PATCHES[name], _files_in(text)) for name, text in files.items()},
        patches_at=patches_at,
        default_patch=DEFAULT_PATCH,
        apply=APPLY,
        too_large=_past_the_room(groups),
        instruction=instructions.for_triage(triage) if groups else None,
        besides_counterexamples=_besides_counterexamples,
        changes_in=_changes_in,
        kinds_of=_kinds,
        searchable=_searchable,
        reproducer=reproducer,
        what_to_read=what_to_read,
        Group=Group,
        addresses=addresses,
        behaviour=behaviour,
        evidence=evidence,
        overview=overview,
    )


def _kinds(test: FailingTest) -> list[str]:
    return list(dict.fromkeys(check.kind for check in test.checks if check.kind))


def _searchable(test: FailingTest) -> str:
    """Its name, the functions that fail or change, and where it crashes."""
    functions = test.fix.semantics.functions if test.fix.semantics else ()
    crash = test.crash or Crash()
    names = [
        crash.function,
        *(check.function for check in test.checks),
        *(f.name for f in functions),
    ]
    spelt = dict.fromkeys(f"@{name.removeprefix('@')}" for name in names if name)
    return " ".join([test.name, *spelt, crash.pass_ or ""])


def _besides_counterexamples(test: FailingTest) -> list[str]:
    """The page shows those apart."""
    shown = list(map(behaviour.counterexample, behaviour.with_counterexamples(test.fix.semantics)))
    return [text for text in evidence.in_full(test) if not any(each in text for each in shown)]


def _changes_in(test: FailingTest, function: FunctionBehaviour) -> str | None:
    """Of a wrong function, the changed lines."""
    if function.status is not Behaviour.WRONG:
        return None
    alone = replace(test.fix, semantics=Semantics(function.status, (function,)))
    return excerpt(alone, _EXCERPT_LINES)


def _files_in(patch: str) -> int:
    return f"\n{patch}".count("\ndiff --git ")


def _past_the_room(groups: Groups) -> set[str]:
    """The tests whose diffs are left out. Those that need the reader get the room first."""
    room, left_out = _DIFF_ROOM, set()
    for tests in groups.values():
        for test in tests:
            needed = len(test.fix.diff or "") + len(test.fix.hunks or "")
            if needed > room:
                left_out.add(test.name)
            else:
                room -= needed
    return left_out
