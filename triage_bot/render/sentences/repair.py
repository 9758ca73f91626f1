"""Words for findings/repair.py."""

from collections.abc import Iterable, Iterator

from triage_bot.findings.finding import Finding
from triage_bot.findings.repair import Repair
from triage_bot.records.triage import Failure, FixState
from triage_bot.render.text import listed

# {0} and {1} are a finding's texts, {number} is its first number, and {failure} its failure.
_WORDS = {
    Repair.OUT_OF_TIME: "the time budget ran out",
    Repair.ERROR: "{0}",
    Repair.NO_SETUP: "{0}",
    Repair.STOPPED: "the sandbox stopped it at the cap on {0}",
    Repair.BROKE_OFF: "it ended the lit that was running it",
    Repair.PASSES_UNCHANGED: "it passes here unchanged",
    Repair.PASSED_LATER: "it failed, then passed unchanged",
    Repair.FAILS_OTHERWISE: "here it fails in another way: {failure}",
    Repair.ALSO_FAILS: "here also {failure}",
    Repair.STILL_FAILS: "it still fails: {failure}",
    Repair.STAGE_FAILED: "a fault in triage-bot stopped the step `{0}` on this test",
    Repair.PASSES_AT_BASE: "passes at base",
    Repair.FAILS_AT_BASE: "fails with the base build too: {failure}",
    Repair.FAILS_OTHERWISE_AT_BASE: "the base build fails it in another way: {failure}",
    Repair.UNKNOWN_SCRIPT: "its header names `{0}`, which is not one of LLVM's update scripts",
    Repair.NO_SCRIPT_SERVES: "it has no checks, and no update script is for such RUN lines",
    Repair.NAMES_A_BINARY: "its UTC_ARGS name a binary of their own",
    Repair.NO_SCRIPT: "the checkout has no {0}",
    Repair.NO_TOOL: "the build has no bin/{0}",
    Repair.SCRIPT_COMMAND_FAILED: "{0} failed: `{1}` exited with status {number}",
    Repair.SCRIPT_TIMED_OUT: "{0} failed: it ran longer than {number} s",
    Repair.SCRIPT_SKIPS: "{0} skips the failing RUN at line {run_line}: “{1}”",
    Repair.SCRIPT_WARNS: "{0} warns: {1}",
    Repair.SCRIPT_CHANGES_NOTHING: "{0} changes nothing",
    Repair.WRITES_NO_CHECKS: "{0} writes no checks for it",
    Repair.ALSO_BY_HAND: "hand-written lines that {0} leaves alone were edited too",
    Repair.RESTORES_COMMITTED: "it restores the committed checks",
    Repair.JUDGED_AGAINST_COMMITTED: "compared with the committed checks, not the work tree's",
    Repair.CI_NO_CHECKS: "it has no file of checks to edit",
    Repair.CI_NOT_A_DIFF: "it is not a diff",
    Repair.CI_OTHER_FILE: "it touches something other than the failing test",
    Repair.CI_NOT_ONLY_TEXT: "it changes more than the file's text",
    Repair.CI_DOES_NOT_APPLY: "it does not apply to the tested commit",
    Repair.CI_CHANGES_NOTHING: "it changes nothing",
    Repair.CI_REFUSED: "the CI job's patch is refused",
    Repair.PATCH_TOO_LARGE: "the patch is past the limit of {number} MiB",
}
_CI_STATES = {
    FixState.WITHHELD: "the CI job reports that its fix loses coverage",
    FixState.STILL_FAILS: "the CI job found no edit that passes",
    FixState.NOT_REPRODUCED: "the failure did not show when the CI job ran it again",
    FixState.ERROR: "the CI job could not try a fix",
}


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    return map(_sentence, findings)


def _sentence(finding: Finding) -> str:
    texts = finding.texts
    match finding.kind:
        case Repair.NOT_RUN:
            return ". ".join([f"lit says {texts[0]} here", *texts[1:]])
        case Repair.SCRIPT_FAILED:
            return f"{texts[0]} failed" + (f": {texts[1]}" if texts[1:] else " without saying why")
        case Repair.ADDED_PREFIXES:
            return f"adds check prefixes to RUN lines: {listed(texts, 8)}"
        case Repair.CI_STATE:
            return _CI_STATES[FixState(texts[0])]
    words = _WORDS[Repair(finding.kind)]
    return words.format(
        *texts,
        number=finding.numbers[0] if finding.numbers else None,
        run_line=finding.run_line,
        failure=_failure(finding) if "{failure}" in words else "",
    )


def _failure(finding: Finding) -> str:
    kind, *details = finding.texts
    if kind != Failure.MISMATCH or not finding.line:
        return ": ".join(filter(None, finding.texts))
    expected, found = details
    return f"line {finding.line} expects `{expected}`" + (f", found `{found}`" if found else "")
