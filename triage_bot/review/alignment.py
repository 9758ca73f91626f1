"""Which lines of two sequences are the same: a longest common subsequence.

difflib takes cubic time on lines that repeat, as assembly does, and the text is untrusted.
"""

from collections.abc import Hashable, Iterator, Sequence

Pair = tuple[int, int]  # an index into the old sequence, and one into the new

_WINDOW = 8192  # Longer sequences are aligned a window at a time, to keep the cost linear.


def common(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """The pairs of equal items, rising on both sides."""
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[~n] != new[~n]), shorter - head)
    pairs = [(n, n) for n in range(head)]
    i, j, old_end, new_end = head, head, len(old) - tail, len(new) - tail
    while i < old_end and j < new_end:
        found = _longest(old[i : min(i + _WINDOW, old_end)], new[j : min(j + _WINDOW, new_end)])
        if max(old_end - i, new_end - j) <= _WINDOW:
            pairs += [(i + a, j + b) for a, b in found]
            break
        # Near the window's edge, the best partner may lie just outside it.
        kept = found[: len(found) // 2 + 1]
        if len(kept) < _WINDOW // 64:
            kept = found
        pairs += [(i + a, j + b) for a, b in kept]
        if len(kept) >= _WINDOW // 64:
            i, j = pairs[-1][0] + 1, pairs[-1][1] + 1
        elif old_end - i > new_end - j:  # Little in common: the longer side has lines of its own.
            i, j = i + _WINDOW, pairs[-1][1] + 1 if kept else j
        else:
            i, j = pairs[-1][0] + 1 if kept else i, j + _WINDOW
    return pairs + [(old_end + n, new_end + n) for n in range(tail)]


def gaps(pairs: Sequence[Pair], old: int, new: int) -> Iterator[tuple[range, range]]:
    """The stretches that these pairs leave out of sequences of these lengths."""
    i = j = 0
    for a, b in (*pairs, (old, new)):
        if a > i or b > j:
            yield range(i, a), range(j, b)
        i, j = a + 1, b + 1


def _longest(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """The usual table, with each row in the bits of one integer: 0 where the length rises."""
    places: dict[Hashable, int] = {}
    for index, item in enumerate(old):
        places[item] = places.get(item, 0) | 1 << index
    row = full = (1 << len(old)) - 1
    rows = [row]
    for item in new:
        matched = row & places.get(item, 0)
        row = ((row + matched) | (row - matched)) & full
        rows.append(row)
    pairs = []
    i, j = len(old) - 1, len(new) - 1
    while i >= 0 and j >= 0:
        if old[i] == new[j]:
            pairs.append((i, j))
            i, j = i - 1, j - 1
        elif rows[j + 1] >> i & 1:
            i -= 1
        else:
            j -= 1
    return pairs[::-1]
