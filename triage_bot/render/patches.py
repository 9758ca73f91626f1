"""The verified fixes as patch files."""

from triage_bot.model import Triage, join_diffs
from triage_bot.render.groups import PATCHED, Group, grouped

DEFAULT_PATCH = "fixes.patch"
PATCH_NAMES = {
    Group.MECHANICAL: "mechanical.patch",
    Group.HAND_EDITED: "hand-written.patch",
    Group.CHANGED: "changed.patch",
    Group.SUSPICIOUS: "suspicious.patch",
}


def patch_files(triage: Triage) -> dict[str, str]:
    """The default patch, its parts where it has several, and the suspicious fixes."""
    groups = grouped(triage)
    parts = [group for group in PATCHED if group in groups]
    files = {DEFAULT_PATCH: triage.patch()}
    for group in (*(parts if len(parts) > 1 else ()), Group.SUSPICIOUS):
        files[PATCH_NAMES[group]] = join_diffs(groups.get(group, ()))
    return {name: text for name, text in files.items() if text}
