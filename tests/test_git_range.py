import pytest

from triage_bot.errors import TriageError
from triage_bot.git import ranges
from triage_bot.git.command import git, plain_environment
from triage_bot.git.ranges import changes_between, resolve_range

ENV = plain_environment({"user.name": "triage-bot", "user.email": "triage-bot@invalid"})


class Repository:
    def __init__(self, root):
        self.root = root
        self.git("init", "-qb", "main")

    def git(self, *args):
        return git(*args, cwd=self.root, env=ENV).decode().strip()

    def write(self, **files):
        for name, text in files.items():
            file = self.root / f"llvm/test/{name}.ll"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_bytes(text.encode("latin-1"))

    def commit(self, **files):
        self.write(**files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change tests")
        return self.git("rev-parse", "HEAD")

    def changes(self, text=None):
        return changes_between(self.root, *resolve_range(self.root, text))


def body(name, end=""):
    return "; RUN: true\n" + "".join(f"; CHECK: {name} {n}\n" for n in range(20)) + end


@pytest.fixture
def repo(tmp_path):
    repo = Repository(tmp_path)
    repo.commit(**{name: body(name) for name in ("edited", "deleted", "moved", "theirs")})
    repo.git("switch", "-qc", "topic")
    return repo


@pytest.mark.parametrize("text", [None, "main...topic"])
def test_every_kind_of_change_since_the_branch_point(repo, text):
    repo.git("switch", "-q", "main")
    repo.commit(theirs=body("theirs", "; not ours\n"))
    repo.git("switch", "-q", "topic")
    repo.commit(deleted=None, moved=None, renamed=body("moved", "; more"))
    later = {"edited": body("new"), "new": body("x"), "data": "no test", "Inputs/a": body("a")}
    repo.commit(**later) if text else repo.write(**later)
    found = repo.changes(text)
    assert {c.path[10:-3]: (c.before.text, c.after.text) for c in found.changes} == {
        "deleted": (body("deleted"), ""),
        "edited": (body("edited"), body("new")),
        "new": ("", body("x")),
        "renamed": (body("moved"), body("moved", "; more")),
    }
    assert found.renamed == {"llvm/test/renamed.ll": "llvm/test/moved.ll"}


def test_ranges_are_read_as_git_diff_reads_them(repo):
    first = repo.git("rev-parse", "HEAD")
    second = repo.commit(edited=body("new"))
    assert resolve_range(repo.root, "HEAD~1") == (first, None)
    for text in ("main..", "HEAD^!", f"{first}..topic"):
        assert resolve_range(repo.root, text) == (first, second)
    for text in ("absent", "--output=file"):
        with pytest.raises(TriageError, match="is no commit"):
            resolve_range(repo.root, text)


def test_the_newest_main_is_the_base(repo):
    newer = repo.commit(theirs=body("upstream"))
    repo.git("update-ref", "refs/remotes/upstream/main", newer)
    repo.commit(edited=body("new"))
    assert resolve_range(repo.root, None) == (newer, None)


def test_an_unreadable_test_costs_only_itself(repo, monkeypatch):
    monkeypatch.setattr(ranges, "MAX_TEST_BYTES", 1000)
    (repo.root / "llvm/test/link.ll").symlink_to("edited.ll")
    repo.commit(edited=body("new"), latin=body("é"), large=body("x", "x" * 1000))
    for found in (repo.changes(), repo.changes("main..topic")):
        assert [change.path for change in found.changes] == ["llvm/test/edited.ll"]
        assert found.not_utf8 == ("llvm/test/latin.ll",)
        assert found.too_large == ("llvm/test/large.ll",)


def test_a_test_moved_without_git_is_a_rename(repo):
    repo.write(moved=None, deleted=None, elsewhere=body("moved", "; more"), new=body("other"))
    found = repo.changes()
    assert found.renamed == {"llvm/test/elsewhere.ll": "llvm/test/moved.ll"}
    assert {c.path[10:-3]: c.before.text for c in found.changes} == {
        "deleted": body("deleted"),
        "elsewhere": body("moved"),
        "new": "",
    }
