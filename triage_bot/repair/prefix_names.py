"""Names for new check prefixes: after the options that set RUN lines apart, in the file's style."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count

from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.testfile import TestFile

# Options whose value says it all: `-mattr=+zbb` is ZBB.
_VALUE_ALONE = (
    "mattr", "mcpu", "march", "target-feature", "target-cpu", "target-abi", "passes",
    "run-pass", "stop-after", "stop-before", "regalloc",
)  # fmt: skip
_TRIPLES = ("mtriple", "triple", "target")
_SAY_NOTHING = ("verify-machineinstrs", "verify-each", "S", "o")
_CUSTOMARY = {"GLOBALISEL": "GI", "NOGLOBALISEL": "SD"}
# At the end of a prefix, FileCheck or lit would take these for their own words.
_RESERVED = re.compile(
    r"(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT|COM|RUN|DEFINE|XFAIL|REQUIRES|UNSUPPORTED)$"
)


def name_prefixes(test: TestFile, groups: Sequence[Sequence[int]]) -> list[str]:
    """One name for each group of RUN lines, which are given as indices into `test.runs`."""
    known = {prefix for run in test.runs for prefix in run.prefixes}
    users = Counter(prefix for run in test.runs for prefix in run.prefixes)
    joint = "_" if any("_" in p for p in known) and not any("-" in p for p in known) else "-"
    # `CHECK,SSE,AVX` is one style, and `CHECK,CHECK-SSE,CHECK-AVX` another.
    bare = len(known) > 1 and not any(p.startswith(f"CHECK{joint}") for p in known)
    names: list[str] = []
    for group in groups:
        members = [test.runs[index] for index in group]
        shared = [p for p in members[0].prefixes if all(p in run.prefixes for run in members)]
        stem = min(reversed(shared), key=users.__getitem__, default="CHECK")
        rivals = [run for run in test.runs if stem in run.prefixes and run not in members]
        stem = "" if bare and stem in ("CHECK", "ALL", "COMMON") else stem
        words = _distinction(members, rivals, stem)
        name = joint.join([stem, *words] if stem else words)
        name = name if name[0].isalpha() else f"CHECK{joint}{name}"
        numbered = (f"{name}{joint}{number}" if number > 1 else name for number in count(1))
        names.append(next(n for n in numbered if n not in names and _is_free(n, test, known)))
    return names


def _distinction(members: Sequence[RunLine], rivals: Sequence[RunLine], stem: str) -> list[str]:
    """Up to three words that these RUN lines have and their rivals lack, or the reverse."""
    own = [_words(run) for run in members]
    others = [_words(run) for run in rivals]
    common = [word for word in own[0] if all(word in each for each in own) and word != stem]
    chosen: list[str] = []
    while others and common and len(chosen) < 3:
        best = min(common, key=lambda word: sum(word in each for each in others))
        if all(best in each for each in others):
            break
        chosen.append(best)
        others = [each for each in others if best in each]
    lacked = [w for w in (others[0] if others else ()) if all(w in each for each in others)]
    chosen += [f"NO{w}".removeprefix("NONO") for w in lacked if not any(w in e for e in own)][:1]
    return [_CUSTOMARY.get(word, word) for word in chosen] or ["DEFAULT"]


def _words(run: RunLine) -> list[str]:
    """`-mtriple=x86_64-linux -mattr=+avx,-sse -O0` is X8664, LINUX, AVX, NOSSE and O0."""
    argv = run.compiler.argv[1:] if run.compiler else ()
    words = []
    for argument, following in zip(argv, (*argv[1:], ""), strict=False):
        name, _, value = argument.lstrip("-").partition("=")
        if not argument.startswith("-") or name in _SAY_NOTHING:
            continue
        if name in _TRIPLES:
            words += (value or following).split("-")
        elif name in _VALUE_ALONE:
            words += [re.sub("^-", "no", each) for each in (value or following).split(",")]
        elif value in ("0", "false"):
            words.append(f"no{name}")
        else:
            words.append(name if value in ("", "1", "true") else f"{name}{value}")
    spelled = (re.sub("[^A-Z0-9]", "", word.upper())[:16] for word in words)
    return [word for word in spelled if word not in ("", "UNKNOWN", "NONE", "PC")]


def _is_free(name: str, test: TestFile, known: set[str]) -> bool:
    """Checks left behind under a prefix that no RUN line reads must not come back to life."""
    written = re.search(rf"(?<![\w-]){re.escape(name)}(?:-[A-Z]++(?:-\d++)?)?[:{{]", test.text)
    return not (name in known or written or _RESERVED.search(name))
