"""The pull request comment: what needs the author is open, and the rest is folded."""

from triage_bot.model import Triage
from triage_bot.render import overview
from triage_bot.render.comment_patch import PatchOffer
from triage_bot.render.comment_sections import Detail, Section, Sections
from triage_bot.render.groups import TO_DECIDE, Group, Groups, in_reading_order
from triage_bot.render.markdown import code, fence, link, prose, size, table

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
# With the table above them, the open sections take about two minutes to read.
_OPEN_WORDS = 390
# These are opened first, while the words last. Then come the others that need the author.
_OPENED_FIRST = (Group.CRASH, *TO_DECIDE, Group.WITHHELD, Group.UNCHECKED)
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
    if not triage.failed:
        at = f" at {code(commit[:12])}" if commit else ""
        return f"{MARKER}\n{overview.headline(triage)}{at}.\n"
    groups = in_reading_order(triage)
    offer = PatchOffer(groups, page_url, artifact_url)
    head = f"{MARKER}\n## {overview.headline(triage)}"
    caveats = " ".join(prose(note) for note in overview.caveats(triage))
    foot = _foot(triage, commit, page_url or artifact_url)
    # A page lists every test, so the comment need not.
    for detail in _DETAILS[1:] if page_url else _DETAILS:
        wrong, *sections = _sections(Sections(triage, detail, page_url), groups, offer)
        top = [head, wrong, _summary(groups)]
        middle = [caveats, _build_errors(triage, detail), *sections]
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


def _sections(writer: Sections, groups: Groups, offer: PatchOffer) -> list[str]:
    """The wrong code, which may be empty, and then the other sections in order."""
    sections = {group: writer.of(group, tests) for group, tests in groups.items()}
    for group in (*TO_DECIDE, Group.UNTRIED):
        if group in sections and writer.detail.rows:
            sections[group].shown.append(offer.outside_the_patch(group, writer.detail.names))
    wrong = sections.pop(Group.WRONG, None)
    words = _OPEN_WORDS - (wrong.words if wrong else 0)
    opened: set[Group] = set()
    for group in dict.fromkeys([*_OPENED_FIRST, *(g for g in sections if g.needs_author)]):
        if group in sections and (sections[group].words <= words or not (opened or wrong)):
            words -= sections[group].words
            opened.add(group)
    texts = [_opened_or_folded(section, group in opened) for group, section in sections.items()]
    if edits := writer.repeated_edits():
        before_the_patched = sum(group.needs_author for group in sections)
        wanted = edits.words <= words and Group.UNCHECKED in sections
        texts.insert(before_the_patched, _opened_or_folded(edits, wanted))
    return [wrong.opened(heading=False) if wrong else "", *texts]


def _opened_or_folded(section: Section, opened: bool) -> str:
    return section.opened() if opened else section.folded()


def _build_errors(triage: Triage, detail: Detail) -> str:
    if not triage.build_errors:
        return ""
    shown = triage.build_errors[: min(detail.rows, _BUILD_ERRORS) or 1]
    text = "\n".join(f"FAILED: {error.target[:300]}\n{error.message[:800]}" for error in shown)
    return f"### Build errors ({len(triage.build_errors):,})\n\n{fence(text, 'text')}"


def _foot(triage: Triage, commit: str | None, url: str | None) -> str:
    notes = [prose(note) for note in overview.footnote(triage, commit)]
    notes += [link("Whole report", url)] if url else []
    return f"<sub>{' '.join(notes)}</sub>" if notes else ""
