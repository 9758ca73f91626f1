import time
from types import SimpleNamespace

from tests import samples
from triage_bot.pipeline import diagnose, resolve
from triage_bot.service.operator import OperatorRepairer


def test_the_builds_mounts_are_there_when_tests_run(suite, tmp_path):
    (tmp_path / "sdk").mkdir()
    (tmp_path / "sdk/setting").write_text("")
    suite.write_stale("a.ll", runs=f"; RUN: cat {tmp_path}/sdk/setting\n")
    checkout, made, build = suite.project.checkout, suite.project.build, tmp_path / "job/build"
    settings = SimpleNamespace(
        build_mounts=(tmp_path / "sdk", made),
        build_command=f'cp -a {made}/. "$BUILD_DIR" && sed -i s,{made},{build},g "$BUILD_DIR"/bin/llvm-lit',
    )
    clone = SimpleNamespace(check_out=lambda commit, target: None, deadline=time.monotonic() + 600)
    triage = diagnose(samples.reports(suite.report_failing("a.ll")), checkout)
    triage = resolve(triage, repairer=OperatorRepairer(settings, clone, "", checkout, build))
    assert triage.tests[0].fix.state == "verified"
