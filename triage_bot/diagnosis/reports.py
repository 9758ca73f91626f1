"""Many reports of one run, as one triage."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from triage_bot.diagnosis import paths
from triage_bot.diagnosis.commands import Roots
from triage_bot.diagnosis.diagnose import Diagnosis, diagnose_output, diagnose_source
from triage_bot.diagnosis.merge import merge_tests, merge_totals
from triage_bot.git.checkout import Checkout
from triage_bot.parsers.limits import check_failures
from triage_bot.parsers.records import UNNAMED, Report, Result
from triage_bot.records.triage import FailingTest, Triage


def triage_of(
    reports: Sequence[Report], tree: Checkout | None, in_words: Callable[[Diagnosis], FailingTest]
) -> Triage:
    """What failed, and how. Reads the checkout's test files, and runs nothing."""
    located = _located(reports, tree.has if tree else lambda _: False)
    tests = merge_tests(in_words(diagnose_output(test, result)) for test, result in located)
    check_failures(len(tests))
    if tree:
        tests = tuple(in_words(diagnose_source(test, tree.find)) for test in tests)
    errors = (
        replace(error, message=Roots().message(error.message))
        for report in reports
        for error in report.build_errors
    )
    # A whole report of a platform makes up for a cut one of the same run.
    whole = {(r.platform, r.totals.failed) for r in reports if not r.truncated}
    return Triage(
        totals=merge_totals(reports, len(tests)),
        tests=tests,
        build_errors=tuple(dict.fromkeys(errors)),
        truncated=any(
            r.truncated and (r.totals.failed is None or (r.platform, r.totals.failed) not in whole)
            for r in reports
        ),
    )


def _located(
    reports: Sequence[Report], exists: paths.Exists
) -> Iterator[tuple[FailingTest, Result]]:
    """Each result, with its test's exact name, path and platform."""
    found = [
        (report, result, *_locate(result, exists))
        for report in reports
        for result in report.results
    ]
    # A test with no output lies where the other tests of its suite do.
    roots = dict(paths.SUITE_ROOTS)
    for _, _, name, path in found:
        suite, _, in_suite = name.partition(" :: ")
        if path and in_suite and f"/{path}".endswith(f"/{in_suite}"):
            roots[suite] = path.removesuffix(in_suite).rstrip("/")
    for report, result, name, path in found:
        suite, _, in_suite = name.partition(" :: ")
        if not path and suite in roots:
            path = f"{roots[suite]}/{in_suite}".lstrip("/")
        elif not path and paths.is_safe(in_suite):
            candidates = (in_suite, f"test/{in_suite}", f"llvm/test/{in_suite}")
            path = next(filter(exists, candidates), None)
        platforms = (report.platform,) if report.platform else ()
        yield FailingTest(name, path if path and paths.is_safe(path) else None, platforms), result


def _locate(result: Result, exists: paths.Exists) -> tuple[str, str | None]:
    """The test's exact name and its path, as far as its own output tells."""
    name = result.name
    if name == UNNAMED:
        return name, None
    if name.startswith("[") and " :: " not in name:  # compiletest: `[codegen] path#revision`
        return name, paths.slashed(name.partition("] ")[2].partition("#")[0])
    if " :: " not in name:
        path = paths.repository_path(name, exists)
        return paths.lit_name_of(path or "") or path or name, path or paths.slashed(name)
    spelled = paths.find_in_output(name, result.output)
    if not spelled:
        return name, None
    root, in_suite = spelled
    suite = name.partition(" :: ")[0]
    return f"{suite} :: {in_suite}", paths.path_in_suite(suite, root, in_suite, exists)
