"""The scores of clusters and of retrieval."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.evaluation.clusters import matched_parts
from orchestrator.evaluation.retrieval import retrieval_accuracy


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_clusters_are_matched_as_brute_force_would(pairs):
    clusters, types = np.array(pairs).T
    assert matched_parts(clusters, types) == max(
        (np.array(match)[clusters] == types).sum() for match in permutations(range(4))
    )


def test_retrieval_is_among_eight():
    assert retrieval_accuracy(np.random.RandomState(1).randn(1000, 1000)) == pytest.approx(12.5, abs=2)
    # One rival of the other 14 beats the right item, and it is among the seven distractors half of the time.
    assert retrieval_accuracy(np.eye(15) + 2 * np.roll(np.eye(15), 1, 1)) == pytest.approx(50, abs=10)
