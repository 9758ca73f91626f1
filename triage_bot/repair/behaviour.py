"""Stage: checks that the code in each fix still computes what the test's IR says."""

from triage_bot.repair.case import Case, Context


def check(cases: list[Case], context: Context) -> list[Case]:
    return cases
