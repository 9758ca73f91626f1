"""One run as one page, which loads nothing and runs no script."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from types import MappingProxyType

from triage_bot.model import Cause, Compiler, FailingTest, FixState, Triage
from triage_bot.render.pages import environment

# A browser stalls on more. The patch files hold every line.
_DIFF_LINES = 400
_PAGE_DIFF_LINES = 40_000
_SHORTEST_DIFF = 12
_CHECKS = 20
_ALL = "all"

# In the order in which they deserve a look.
_VERDICTS = {
    "suspicious": "Suspicious fix",
    "withheld": "Fix withheld",
    "still-fails": "Still fails",
    "error": "Repair failed",
    "not-reproduced": "Not reproduced",
    "not-tried": "No fix tried",
    "changed": "Output changed",
    "verified": "Verified fix",
    "mechanical": "Mechanical fix",
    "pre-existing": "Already failing",
    "flaky": "Flaky",
}
_COMPILERS = {
    Compiler.NONE: "No compiler was at hand, so no fix was tried.",
    Compiler.LOCAL: "Fixes were tried with a local build.",
    Compiler.CI: "Fixes come from the pull request's own CI job, so they are its claim.",
    Compiler.OPERATOR: "Fixes were tried with the operator's build of the tested commit.",
}


@dataclass(frozen=True)
class _Entry:
    test: FailingTest
    kinds: tuple[str, ...]
    verdict: str

    @property
    def filters(self) -> set[str]:
        """The choices of both filters under which the test shows."""
        return {f"{k}--{v}" for k, v in product((*self.kinds, _ALL), (self.verdict, _ALL))}


def render_html(
    triage: Triage, *, subject: str | None = None, links: Mapping[str, str] = MappingProxyType({})
) -> str:
    """`subject` says which run this is. `links` maps labels to URLs, such as the patches'."""
    entries = {test.name: _Entry(test, _kinds(test), _verdict(test)) for test in triage.tests}
    grouped = {name for cause in triage.causes for name in cause.tests}
    rest = Cause("Other failures", tuple(name for name in entries if name not in grouped))
    groups = [
        (cause, members, set().union(*(entry.filters for entry in members)))
        for cause in (*triage.causes, rest)
        if (members := [entries[name] for name in cause.tests if name in entries])
    ]
    verdicts = Counter(entry.verdict for entry in entries.values())
    diffs = sum(bool(test.fix.diff) for test in triage.tests)
    return environment.get_template("run.html").render(
        triage=triage,
        subject=subject,
        links=links,
        groups=groups,
        shown=set().union(*(filters for _, _, filters in groups)),
        kinds=dict(Counter(k for entry in entries.values() for k in entry.kinds).most_common()),
        verdicts={verdict: verdicts[verdict] for verdict in _VERDICTS if verdicts[verdict]},
        labels=_VERDICTS,
        verified=sum(test.fix.state is FixState.VERIFIED for test in triage.tests),
        excused=sum(test.excused for test in triage.tests),
        compiler=_COMPILERS[triage.compiler],
        diff_lines=min(_DIFF_LINES, max(_SHORTEST_DIFF, _PAGE_DIFF_LINES // max(diffs, 1))),
        most_checks=_CHECKS,
    )


def _kinds(test: FailingTest) -> tuple[str, ...]:
    """The kinds of its failing checks; without any, the kind of failure."""
    kinds = dict.fromkeys(check.kind.value for check in test.checks if check.kind)
    return tuple(kinds) or (test.failure.value,)


def _verdict(test: FailingTest) -> str:
    if test.excused:
        return test.origin.value
    verified = test.fix.state is FixState.VERIFIED
    return (test.fix.review if verified and test.fix.review else test.fix.state).value
