"""Runs the tests that scikit-learn ships for its neighbours on our classes. Arguments go to pytest."""

import os
import sys
import tempfile

import pytest

MODULES = ("test_neighbors", "test_lof", "test_graph", "test_neighbors_pipeline", "test_neighbors_tree")

if __name__ == "__main__":
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    from tests.conformance import plugin

    modules = [f"sklearn.neighbors.tests.{name}" for name in MODULES]
    with tempfile.TemporaryDirectory() as empty:  # so that none of our own pytest settings apply
        os.chdir(empty)
        options = ["-q", "-p", "no:cacheprovider", "--disable-warnings", *sys.argv[1:]]
        sys.exit(pytest.main([*options, "--pyargs", *modules], [plugin]))
