"""The pull request comment: what needs the author is open, and the rest is folded."""

from dataclasses import replace

from triage_bot.records.triage import Triage
from triage_bot.render import instructions, overview
from triage_bot.render.comment_patch import PatchOffer
from triage_bot.render.comment_sections import Detail, Section, Sections
from triage_bot.render.groups import TO_DECIDE, Group, Groups, in_reading_order
from triage_bot.render.markdown import (
    and_more,
    code,
    fence,
    link,
    prose,
    size,
    table,
    visible_words,
)

MARKER = "<!-- triage-bot -->"
# GitHub's limit is 65,536 characters. Counting bytes is safe however it counts them.
MAX_BYTES = 64_000

# Tried in turn, until the text leaves a third of the room for the patch.
_DETAILS = (
    Detail(featured=3, rows=40, names=300),
    Detail(featured=3, rows=10, names=4),
    Detail(featured=1, rows=3, names=2),
    Detail(featured=0, rows=1, names=1),
    Detail(featured=0, rows=0, names=0),
)
# All that is not folded: two minutes of reading.
_OPEN_WORDS = 500
# Open even when the words are used up, but then with one example each.
_ALWAYS_OPEN = (Group.WRONG, Group.CRASH, *TO_DECIDE)
# Open while the words last. Then come the other groups that need the author.
_OPENED_NEXT = (Group.WITHHELD, Group.UNCHECKED)
_BUILD_ERRORS = 3


def render_comment(
    triage: Triage,
    *,
    commit: str | None = None,
    page_url: str | None = None,
    artifact_url: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> str:
    """`page_url` is the service's page of the run. `artifact_url` is a zip of `--output-dir`."""
    if not (triage.failed or triage.tests):
        at = f" at {code(commit[:12])}" if commit else ""
        return f"{MARKER}\n{overview.headline(triage)}{at}.\n"
    groups = in_reading_order(triage)
    offer = PatchOffer(groups, page_url, artifact_url)
    head = f"{MARKER}\n## {overview.headline(triage)}\n\n**{instructions.for_triage(triage)}**"
    caveats = " ".join(prose(note) for note in overview.caveats(triage))
    foot = _foot(triage, commit, page_url or artifact_url)
    summary = _summary(groups)
    words = _OPEN_WORDS - visible_words(head, summary, caveats, foot, *(g.happened for g in groups))
    # A page lists every test, so the comment need not.
    for detail in _DETAILS[1:] if page_url else _DETAILS:
        wrong, *sections = _sections(Sections(triage, detail, page_url), groups, offer, words)
        top = [head, summary]
        middle = [caveats, wrong, _build_errors(triage, detail), *sections]
        if (used := size(*top, *middle, foot)) < max_bytes * 2 // 3:
            break
    how, patch = offer.default_patch(max_bytes - used)
    return "\n\n".join(filter(None, [*top, how, *middle, *patch, foot])) + "\n"


def _summary(groups: Groups) -> str:
    rows = [
        [f"**{len(tests):,}**", f"**{group.happened}**", group.action]
        if group.needs_author
        else [f"{len(tests):,}", group.happened, group.action]
        for group, tests in groups.items()
    ]
    return table("| Tests | What happened | What to do |\n|--:|---|---|", rows) if rows else ""


def _sections(writer: Sections, groups: Groups, offer: PatchOffer, words: int) -> list[str]:
    """The wrong code, which may be empty, and then the other sections in order."""
    brief = replace(writer, detail=replace(writer.detail, featured=min(writer.detail.featured, 1)))
    edits = writer.repeated_edits()
    edits_open = False
    texts = dict.fromkeys([Group.WRONG, *groups], "")
    by_need = [*_ALWAYS_OPEN, *_OPENED_NEXT, *groups]
    for group in sorted(groups, key=by_need.index):
        section = _section(writer, group, groups, offer)
        if group in _ALWAYS_OPEN and section.words > words:
            section = _section(brief, group, groups, offer)
        # The first section is open however long it is: a comment must say something.
        fits = section.words <= words or not any(texts.values())
        if group in _ALWAYS_OPEN or (section.may_open and fits):
            words -= section.words
            # Repeated edits are part of what there is to read of unchecked changes.
            if edits and group is Group.UNCHECKED and edits.words <= words:
                words, edits_open = words - edits.words, True
            texts[group] = section.opened()
        else:
            texts[group] = section.folded()
            words = 0 if section.may_open else words  # nothing less urgent opens in its place
    in_order = list(texts.values())
    if edits:
        before_the_patched = sum(group.needs_author for group in texts)
        in_order.insert(before_the_patched, edits.opened() if edits_open else edits.folded())
    return in_order


def _section(writer: Sections, group: Group, groups: Groups, offer: PatchOffer) -> Section:
    section = writer.of(group, groups[group])
    if group in (*TO_DECIDE, Group.UNTRIED) and writer.detail.rows:
        section.shown.append(offer.outside_the_patch(group, writer.detail.names))
    return section


def _build_errors(triage: Triage, detail: Detail) -> str:
    if not triage.build_errors:
        return ""
    shown = triage.build_errors[: min(detail.rows, _BUILD_ERRORS) or 1]
    text = "\n".join(f"FAILED: {error.target[:300]}\n{error.message[:800]}" for error in shown)
    more = and_more(len(triage.build_errors), len(shown), "build error")
    return f"### Build errors ({len(triage.build_errors):,})\n\n{fence(text, 'text')}{more}"


def _foot(triage: Triage, commit: str | None, url: str | None) -> str:
    notes = [prose(note) for note in overview.footnote(triage, commit)]
    notes += [link("Whole report", url)] if url else []
    return f"<sub>{' '.join(notes)}</sub>" if notes else ""
