"""One test on several platforms."""

import pytest

from tests.samples import NAME, comment, external, mismatch, triage, xunit
from triage_bot.records.triage import OtherFailure

MISMATCH = external(mismatch())
CRASH, OTHER_CRASH = (external(f"llc: Assertion `{what}' failed.", code=134) for what in "ab")
EXCUSED = " (Likely Already Failing)"


def merged(excused, platform, output):
    linux = comment({NAME: excused}, mark=EXCUSED)
    (test,) = triage(linux, comment({NAME: output}, title=platform)).tests
    return test


@pytest.mark.parametrize("platform", ["Linux AArch64", "Windows x64", "Linux x64"])
@pytest.mark.parametrize("excused", [MISMATCH, OTHER_CRASH])
def test_an_excuse_does_not_cover_a_new_crash(excused, platform):
    test = merged(excused, platform, CRASH)
    assert (test.origin, test.message) == ("unknown", "llc: Assertion `a' failed.")


def test_a_new_mismatch_does_not_hide_behind_an_excused_crash():
    test = merged(CRASH, "Linux AArch64", MISMATCH)
    assert (test.origin, test.failure) == ("unknown", "mismatch")


def test_an_excuse_covers_the_same_failure_on_the_same_system():
    assert merged(CRASH, "Linux AArch64", CRASH).origin == "pre-existing"
    assert merged(CRASH, "Windows x64", CRASH).origin == "unknown"
    both = comment({NAME: MISMATCH}, mark=EXCUSED), xunit({NAME: MISMATCH})
    assert triage(*both).tests[0].origin == "pre-existing"


def test_a_different_failure_on_another_platform_is_kept():
    (test,) = triage(
        comment({NAME: CRASH}), comment({NAME: OTHER_CRASH}, title="macOS arm64")
    ).tests
    assert test.elsewhere == (
        OtherFailure(("macOS AArch64",), "crash", "llc: Assertion `b' failed."),
    )
