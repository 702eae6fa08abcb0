"""Exact search on arrays. An index only filters; `metrics.decide` gives every distance."""

from nearkin.search.choice import ALGORITHMS, build_index
from nearkin.search.index import Index, Matches
from nearkin.search.metrics import Minkowski

__all__ = ["ALGORITHMS", "Index", "Matches", "Minkowski", "build_index"]
