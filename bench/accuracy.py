"""Score a triage's causes and verdicts against labels: `python -m bench.accuracy LABELS TRIAGE`.

LABELS is JSON: {"tests": {path: {"cause": name}}}. TRIAGE is the triage.json of a replay.
"""

import json
import sys
from collections import Counter
from collections.abc import Hashable, Iterable
from math import comb
from pathlib import Path

TARGET_F1 = 0.7
MECHANICAL_LABELS = ("renumber", "reorder")  # scored as one cause


def pairwise(groups: list[tuple[str, int]]) -> tuple[float, float, float]:
    """Precision, recall and F1 over pairs of tests, from each test's label and found cause."""

    def pairs(keys: Iterable[Hashable]) -> int:
        return sum(comb(count, 2) for count in Counter(keys).values())

    right = pairs(groups)
    found, labelled = pairs(cause for _, cause in groups), pairs(label for label, _ in groups)
    return right / (found or 1), right / (labelled or 1), 2 * right / (found + labelled or 1)


def main(labels_file: Path, triage_file: Path) -> bool:
    labels = {
        path: "mechanical" if entry["cause"] in MECHANICAL_LABELS else entry["cause"]
        for path, entry in json.loads(labels_file.read_text())["tests"].items()
    }
    triage = json.loads(triage_file.read_text())
    paths = {test["name"]: test["path"] for test in triage["tests"]}
    found = {paths[name]: n for n, cause in enumerate(triage["causes"]) for name in cause["tests"]}
    if found.keys() != labels.keys():
        print(f"{len(found.keys() ^ labels.keys())} tests are in only one of the two files")
        return False

    precision, recall, f1 = pairwise([(labels[path], found[path]) for path in labels])
    print(f"{len(labels)} tests in {len(triage['causes'])} causes")
    print(f"pairwise precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}")
    mechanical, suspicious = (
        [test["path"] for test in triage["tests"] if test["fix"]["review"] == verdict]
        for verdict in ("mechanical", "suspicious")
    )
    wrong = [path for path in mechanical if labels[path] != "mechanical"]
    print(f"mechanical: {len(mechanical)}, of which {len(wrong)} labelled otherwise", *wrong)
    print(f"suspicious: {len(suspicious)}", *(Path(path).name for path in suspicious))
    return f1 >= TARGET_F1 and not wrong


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    raise SystemExit(not main(Path(sys.argv[1]), Path(sys.argv[2])))
