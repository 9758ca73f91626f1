import pytest

from triage_bot.errors import TriageError
from triage_bot.git import ranges
from triage_bot.git.command import git, plain_environment
from triage_bot.git.ranges import changes_between, resolve_range
from triage_bot.review_pipeline import review_changes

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
    assert resolve_range(repo.root, "HEAD~1") == (first, None, "HEAD~1")
    for text in ("main..", "HEAD^!", f"{first}..topic"):
        assert resolve_range(repo.root, text)[:2] == (first, second)
    for text in ("absent", "--output=file"):
        with pytest.raises(TriageError, match="is no commit"):
            resolve_range(repo.root, text)


def test_the_newest_main_is_the_base(repo):
    newer = repo.commit(theirs=body("upstream"))
    repo.git("update-ref", "refs/remotes/upstream/main", newer)
    repo.commit(edited=body("new"))
    assert resolve_range(repo.root, None) == (newer, None, "upstream/main")


def test_an_unreadable_test_costs_only_itself(repo, monkeypatch):
    monkeypatch.setattr(ranges, "MAX_TEST_BYTES", 1000)
    (repo.root / "llvm/test/link.ll").symlink_to("edited.ll")
    repo.commit(edited=body("new"), latin=body("é"), large=body("x", "x" * 1000))
    for found in (repo.changes(), repo.changes("main..topic")):
        assert [change.path[10:] for change in found.changes] == ["edited.ll", "latin.ll"]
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


@pytest.mark.parametrize("detached", [False, True])
def test_the_topic_branch_is_not_its_own_base(repo, tmp_path_factory, detached):
    base = repo.git("rev-parse", "main")
    repo.commit(edited=body("new"))
    clone = tmp_path_factory.mktemp("clone")
    repo.git("clone", "-q", ".", str(clone))  # its origin/HEAD is origin/topic
    if detached:
        repo.git("-C", str(clone), "switch", "-qd")
    found = changes_between(clone, *resolve_range(clone, None))
    assert [change.path for change in found.changes] == ["llvm/test/edited.ll"]
    assert found.base == f"{base[:12]} (origin/main)"


SUITE = 'config.suffixes = [".ll", ".mir"]\nconfig.excludes = ["Inputs", "Old"]\n'
NEEDS = 'if not "{}" in config.root.targets:\n    config.unsupported = True\n'


@pytest.fixture
def suite(repo):
    """Writes or moves files below llvm/, and gives the review's lines on lost coverage."""

    def change(files, *, commit=False):
        for name, text in files.items():
            (file := repo.root / "llvm" / name).parent.mkdir(parents=True, exist_ok=True)
            if text.startswith("from "):
                (repo.root / "llvm/test" / text[5:]).rename(file)
            else:
                file.write_text(text)
        repo.git("add", "-A")
        if commit:
            repo.commit()
        review = review_changes(repo.changes("HEAD^!" if commit else "HEAD"), behaviour=None)
        return [remark.text for test in review.tests for remark in test.lost]

    files = {"lit.cfg.py": SUITE, "X86/lit.local.cfg": NEEDS.format("X86"), "X86/a.ll": body("a")}
    files |= {"Off/lit.local.cfg": "config.unsupported = True\n", "Any/b.ll": body("b")}
    files |= {"Py/lit.local.cfg": 'config.suffixes.add(".py")\n'}
    change({f"test/{name}": text for name, text in files.items()}, commit=True)
    return change


@pytest.mark.parametrize(
    ("place", "why"),
    [
        ("test/Inputs/a.ll", "it passes over `Inputs`"),
        ("test/Old/deep/a.ll", "it passes over `Old`"),
        ("test/.a.ll", "it passes over `.a.ll`"),
        ("docs/a.ll", "it is in no test suite"),
        ("utils/tests/a.ll", "it is in no test suite"),
        ("test/a.ll.off", "`.off` is not in `config.suffixes`"),
        ("test/a.py", "`.py` is not in `config.suffixes`"),
        ("test/Off/a.ll", "`config.unsupported` is set"),
        ("test/a.mir", None),
        ("test/Py/a.py", None),
        ("test/X86/c.ll", None),
    ],
)
def test_a_test_that_moves_where_lit_does_not_run_it_is_lost(suite, place, why):
    lost = suite({place: "from moved.ll"}, commit=len(place) % 2)
    assert lost == ([f"lit does not run it: {why}"] if why else [])


@pytest.mark.parametrize(
    ("config", "text", "lost"),
    [
        ("Any/lit.local.cfg", "config.unsupported = True", "lit does not run `b.ll`: `config.uns"),
        ("Any/lit.local.cfg", NEEDS.format("ARM"), "now skips `b.ll` if `not 'ARM' in config"),
        ("X86/lit.local.cfg", "config.unsupported = True", "lit does not run `a.ll`"),
        ("X86/lit.local.cfg", NEEDS.format("X86") + NEEDS.format("ARM"), "if `not 'ARM' in"),
        ("Any/lit.local.cfg", 'config.suffixes = [".s"]', "`.ll` is not in `config.suffixes`"),
        ("lit.cfg.py", SUITE + 'config.excludes.append("Any")', "`b.ll`: it passes over `Any`"),
        ("X86/lit.local.cfg", 'config.unsupported = "X86" not in config.root.targets', None),
        ("New/lit.local.cfg", NEEDS.format("ARM"), None),
        ("Any/lit.local.cfg", "# config.unsupported = True\nif (", None),
        pytest.param("Any/lit.local.cfg", "config.unsupported = 0" + "*0" * 600, None, id="deep"),
    ],
)
def test_a_configuration_that_switches_tests_off_loses_them(suite, config, text, lost):
    found = suite({f"test/{config}": text, "test/New/n.ll": body("n")}, commit=len(text) % 2)
    assert [lost in each for each in found] == [True] * bool(lost)
