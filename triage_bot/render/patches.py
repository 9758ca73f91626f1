"""The fixes that pass lit, as patch files. None of them holds wrong code."""

from triage_bot.records.triage import Triage, join_diffs
from triage_bot.render.groups import TO_DECIDE, Group, grouped, tests_in

DEFAULT_PATCH = "fixes.patch"
SUSPICIOUS_PATCH = "suspicious.patch"
_PARTS = {
    "changed.patch": (Group.UNCHECKED, Group.CHECKED),
    "hand-written.patch": (Group.HAND_EDITED,),
    "mechanical.patch": (Group.MECHANICAL,),
}
# Every file that a triage can have, and what it holds.
PATCHES = {
    DEFAULT_PATCH: "every fix that passes lit and is neither wrong nor suspicious",
    "changed.patch": "the part of it in which the code changed",
    "hand-written.patch": "the part of it that edits hand-written checks",
    "mechanical.patch": "the part of it in which only names, declarations or order changed",
    SUSPICIOUS_PATCH: "the fixes to decide on; apply one only if its change is intended",
}


def patch_files(triage: Triage) -> dict[str, str]:
    """The default patch, its parts where it has several, and the suspicious fixes."""
    groups = grouped(triage)
    parts = {name: join_diffs(tests_in(groups, *held)) for name, held in _PARTS.items()}
    files = {
        DEFAULT_PATCH: triage.patch(),
        **(parts if sum(map(bool, parts.values())) > 1 else {}),
        SUSPICIOUS_PATCH: join_diffs(tests_in(groups, *TO_DECIDE)),
    }
    return {name: text for name, text in files.items() if text}
