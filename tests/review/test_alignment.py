from functools import cache
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from triage_bot.review.alignment import common

words = st.text("abc", max_size=14)


def longest(old, new):
    @cache
    def length(i, j):
        if i == len(old) or j == len(new):
            return 0
        return (
            1 + length(i + 1, j + 1)
            if old[i] == new[j]
            else max(length(i + 1, j), length(i, j + 1))
        )

    return length(0, 0)


def is_alignment(pairs, old, new):
    rising = all(a < c and b < d for (a, b), (c, d) in pairwise(pairs))
    return rising and all(old[i] == new[j] for i, j in pairs)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(words, words)
def test_it_is_a_longest_common_subsequence(old, new):
    pairs = common(old, new)
    assert is_alignment(pairs, old, new)
    assert len(pairs) == longest(old, new)


def test_long_files_are_aligned_across_a_deletion_longer_than_the_window():
    old = list(range(40_000))
    new = [-1, *(n for n in old if n % 100 and not 9_000 < n < 21_000), -2]
    for one, other in ((old, new), (new, old)):
        pairs = common(one, other)
        assert is_alignment(pairs, one, other)
        assert len(pairs) == len(new) - 2
