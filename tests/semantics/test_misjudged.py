"""The functions of ../shared/misjudged, which once got the wrong status."""

import json
import subprocess

from triage_bot.filecheck.testfile import TestFile
from triage_bot.records.change import Change
from triage_bot.records.execution import Output
from triage_bot.sandbox.runner import open_runner
from triage_bot.semantics.check import check_behaviour


def test_each_has_an_allowed_status(shared, project):
    folder, changes = shared / "misjudged", []
    expected = json.loads((folder / "expected.json").read_text())
    version = subprocess.check_output([project.build / "bin/llc", "--version"], text=True)
    expected = {n: e for n, e in expected.items() if f"version {e.get('build', '')}" in version}
    for name, known in expected.items():
        test, outputs = TestFile((folder / name).read_text()), ()
        if "build" in known:
            llc = [
                project.build / "bin/llc",
                *(w for w in test.runs[0].compiler.argv[1:] if w != "%s"),
            ]
            text = subprocess.check_output(llc, input=test.text, text=True)
            outputs = (Output(test.runs[0].line, ("%s",), text),)
        changes.append(Change(name, TestFile(""), test, outputs))
    with open_runner(project.checkout, project.build) as runner:
        found = check_behaviour(changes, runner)
    statuses = {(path, each.name): each.result for path in found for each in found[path]}
    assert not {
        (path, name): statuses[path, name].finding or statuses[path, name].status
        for path, known in expected.items()
        for name, allowed in known["functions"].items()
        if statuses[path, name].status not in allowed
    }
