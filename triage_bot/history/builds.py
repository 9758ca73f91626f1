"""Shows the build as if it were a test, so that its breaks are found as a test's are."""

from triage_bot.storage.records import Extent, FailureRow, PastRun, Roster

_BUILD = 0  # its number, in runs that hold no other test
_RAN, _DID_NOT_RUN = Roster.of([_BUILD]), Roster.of(())


def as_build(past: PastRun) -> PastRun:
    """A run that was cut short may have lost its build error, so it is no pass."""
    extent, failures = past.extent, {}
    if extent.unbuilt:
        target = extent.build_error or ""
        failures[_BUILD] = FailureRow(target, target, extent.unbuilt, "", None, None, "", None)
    known = (extent.size or extent.unbuilt) and not extent.cut_short
    roster = _RAN if known else _DID_NOT_RUN
    built = Extent(extent.systems, None, len(failures), build_error=extent.build_error)
    return PastRun(past.run, built, roster, failures)
