"""How a comment hands over the fixes. It names only what its reader can get."""

import shlex
from dataclasses import dataclass
from posixpath import commonpath

from triage_bot.records.triage import FailingTest, join_diffs
from triage_bot.render.commands import APPLY, update_commands
from triage_bot.render.groups import PATCHED, Group, Groups, count, tests_in
from triage_bot.render.markdown import code, details, fence, link, size
from triage_bot.render.patches import DEFAULT_PATCH, SUSPICIOUS_PATCH
from triage_bot.render.text import pasteable, printable

# Copying a code block drops its last newline, and git calls a hunk without one corrupt.
_LAST_LINE = "# end of patch"
_SMALL_PATCH = 8_000  # bytes; such a patch is shown even where it can be downloaded
_LEAD_BYTES = 1_500  # for the sentences around a patch
_OPEN_LINES = 8
_LONGEST_ARGUMENTS = 250
_FROM_THE_ROOT = "in the repository's root, with your build in `build`"


@dataclass(frozen=True)
class PatchOffer:
    groups: Groups
    page_url: str | None
    artifact_url: str | None

    def default_patch(self, room: int) -> tuple[str, list[str]]:
        """How to apply it, for the top of the comment; and folded parts, for the end."""
        tests = tests_in(self.groups, *PATCHED)
        if not tests:
            return "", []
        download = self._download(DEFAULT_PATCH)
        room -= _LEAD_BYTES + size(download or "")
        whole = _inline(tests, min(room, _SMALL_PATCH) if download else room)
        folded = [details(f"The patch: {count(len(tests), 'test')}", whole)] if whole else []
        if download:
            return f"To apply the patch, anywhere in the checkout{download}", folded
        if whole:
            return f"To apply the patch, pass its text (at the end) to `{APPLY}`.", folded
        recipe = details("How to make the patch", _do_it_yourself(tests, room))
        return "The patch is too large for a comment. How to make it is at the end.", [recipe]

    def outside_the_patch(self, group: Group, most_paths: int) -> str:
        """How to update the tests of a group that the default patch leaves alone."""
        tests = self.groups[group]
        if group is Group.UNTRIED:
            commands = _commands(tests, max(most_paths, 100))
            text = f"To regenerate them, {_FROM_THE_ROOT}:\n\n{commands}" if commands else ""
            short = text.count("\n") <= _OPEN_LINES + 4
            return text if short else details("The command that regenerates them", text)
        only = f" --include={shlex.quote(tests[0].path or '')}"
        if download := self._download(SUSPICIOUS_PATCH, only if _fits(only) else " --include=TEST"):
            return f"If a change is intended, take that test's fix{download}"
        return details("If a change is intended", _do_it_yourself(tests, _SMALL_PATCH))

    def _download(self, name: str, options: str = "") -> str | None:
        """The end of a sentence, and the command. None if the patch files are nowhere to be had."""
        if self.page_url:
            url = shlex.quote(f"{self.page_url}/{name}")
            return f":\n\n{fence(f'curl -fsSL {url} | {APPLY}{options}', 'sh')}"
        if self.artifact_url:
            artifact = link("the job's artifact", self.artifact_url)
            command = fence(f"{APPLY}{options} < {name}", "sh")
            return f", with `{name}` from {artifact}:\n\n{command}"
        return None


def _inline(tests: list[FailingTest], room: int) -> str | None:
    """None if it is too large, or if Markdown would alter it, as it does a diff with CRLF."""
    patch = join_diffs(tests)
    if len(patch) > room or printable(patch) != patch:
        return None
    block = fence(patch + _LAST_LINE, "diff")
    return block if size(block) <= room else None


def _do_it_yourself(tests: list[FailingTest], room: int) -> str:
    """The scripts' commands, and the diffs that no script makes."""
    scripted = [test for test in tests if test.fix.command and not test.fix.added_prefixes]
    names = {test.name for test in scripted}
    parts, missing = [], []
    if commands := _commands(scripted, len(scripted)):
        if size(commands) <= room:
            parts.append(f"Run this {_FROM_THE_ROOT}:\n\n{commands}")
            room -= size(commands)
        else:
            missing += scripted
    by_hand = sorted((t for t in tests if t.name not in names), key=lambda t: len(t.fix.diff or ""))
    shown = []
    for test in by_hand:
        if block := _inline([test], room):
            shown.append(test)
            room -= size(block)
        else:
            missing.append(test)
    if shown:
        patch = fence(join_diffs(shown) + _LAST_LINE, "diff")
        parts.append(f"No script makes these edits. Pass them to `{APPLY}`:\n\n{patch}")
    if missing:
        command = code(_fix_command(missing))
        parts.append(f"For {count(len(missing), 'test')} there is no room here: run {command}.")
    return "\n\n".join(parts)


def _commands(tests: list[FailingTest], most_paths: int) -> str:
    lines = []
    for start, paths in update_commands(tests):
        if most_paths > 0:
            lines.append(" \\\n  ".join([start, *paths[:most_paths]]))
        most_paths -= len(paths) or 1
    if most_paths < 0:
        lines.append(f"# and {count(-most_paths, 'more file')}; for all of them:")
        lines.append(_fix_command(tests))
    return fence("\n".join(lines), "sh") if lines else ""


def _fix_command(tests: list[FailingTest]) -> str:
    """Makes the fixes on the reader's own machine."""
    paths = [test.path for test in tests if test.path]
    if len(paths) > 2:
        shared = commonpath([path.lstrip("/") for path in paths])
        paths = [shared if "test" in shared.split("/") else "FOLDER"]  # lit needs a suite's folder
    arguments = shlex.join(paths)
    return f"triage-bot fix {arguments if _fits(arguments) else 'FOLDER'}"


def _fits(arguments: str) -> bool:
    """A code span shows a run of white space as one space."""
    exact = arguments.strip() == " ".join(arguments.split())
    return exact and len(arguments) <= _LONGEST_ARGUMENTS and bool(pasteable(arguments))
