"""`Matches` is a sequence of queries, which converts to pairs and to a sparse matrix."""

import pickle

import numpy as np
import pytest

from nearkin import InputError
from nearkin.search import Matches

BY_QUERY = [([0, 2], [7, 1]), ([], []), ([1], [4]), ([3, 3, 5], [0, 7, 2])]


@pytest.fixture
def found():
    return Matches(np.array([0, 2, 2, 3, 6]), np.array([0.0, 2, 1, 3, 3, 5]), np.array([7, 1, 4, 0, 7, 2]))


def as_lists(items):
    return [(distances.tolist(), rows.tolist()) for distances, rows in items]


def test_it_is_a_sequence_of_queries(found):
    assert len(found) == 4
    assert as_lists(found) == as_lists(pickle.loads(pickle.dumps(found))) == BY_QUERY
    assert as_lists(found[query] for query in np.arange(-4, 4)) == BY_QUERY * 2
    for part in (np.s_[1:], np.s_[::-2], np.s_[3:1], np.s_[:99]):
        assert as_lists(found[part]) == BY_QUERY[part]
    for query in (4, -5):
        with pytest.raises(IndexError, match=f"no query {query}"):
            found[query]


def test_pairs(found):
    assert found.to_pairs().tolist() == [[0, 7], [0, 1], [2, 4], [3, 0], [3, 7], [3, 2]]
    assert found[1:2].to_pairs().shape == (0, 2)


def test_a_sparse_matrix_stores_zeros_and_shares_nothing(found):
    matrix = found.to_sparse()
    assert (matrix.shape, matrix.nnz, found.to_sparse(10).shape) == ((4, 8), 6, (4, 10))
    assert matrix.toarray()[*found.to_pairs().T].tolist() == found.distances.tolist()
    matrix.sort_indices()
    assert as_lists(found) == BY_QUERY


def test_a_sparse_matrix_needs_a_column_for_every_row(found):
    with pytest.raises(InputError, match="at least 8"):
        found.to_sparse(7)
    with pytest.raises(InputError, match="no column for the id -3"):
        Matches(found.starts, found.distances, found.rows - 3).to_sparse()
    with pytest.raises(InputError, match=f"no column for the id {2**63 - 1}"):
        Matches(found.starts, found.distances, found.rows + (2**63 - 8)).to_sparse()
