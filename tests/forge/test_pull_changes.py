from tests.fake_github.fixtures import FIXED, STALE, TEST
from tests.fake_github.github import NAME
from triage_bot.forge import pull_changes as module
from triage_bot.forge.client import connect
from triage_bot.forge.pull_changes import pull_changes
from triage_bot.forge.runs import get_pull


def test_the_changes_are_the_pull_requests_own_and_need_no_token(github, settings, monkeypatch):
    monkeypatch.setattr(module, "_DEPTHS", (1, 8))
    others = {f"llvm/test/{number}.ll": f"; RUN: true {number}\n" for number in range(12)}
    github.repository.land(others | {"llvm/test/old.ll": STALE + "; old\n"})
    files = {name: f"{text}; more\n" for name, text in others.items()}
    files |= {TEST: FIXED, "llvm/test/old.ll": None, "llvm/test/new.ll": STALE + "; old\n"}
    pull = github.repository.open_pull(files | {"llvm/lib/A.cpp": "// RUN: no test\n"})
    github.repository.land({"llvm/test/mains.ll": STALE})
    with connect(settings.model_copy(update={"github_token": None}), NAME) as forge:
        found = pull_changes(forge, get_pull(forge, pull.number))
    changes = {change.path: (change.before.text, change.after.text) for change in found.changes}
    assert changes.keys() == {TEST, "llvm/test/new.ll", *others}
    assert changes[TEST] == (STALE, FIXED)
    assert found.renamed == {"llvm/test/new.ll": "llvm/test/old.ll"}
    assert len(github.seen("GET /repos")) == 2
    assert len(github.seen("GET /git/")) < len(others)  # the files came together
