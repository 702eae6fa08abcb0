"""Exact search beyond dense rows under a norm: other metrics, sparse rows, functions and given distances.

The rule is the same: an index only filters, and one function, the metric's `distance`, decides.
"""

from nearkin.search.general.choice import build_any_index, takes_sparse_rows
from nearkin.search.general.cosine import Correlation, Cosine
from nearkin.search.general.given import PRECOMPUTED
from nearkin.search.general.haversine import Haversine
from nearkin.search.general.mahalanobis import Mahalanobis
from nearkin.search.general.powers import Powers, SharedColumns, Squares
from nearkin.search.general.ratios import TRUTHS, BrayCurtis, Canberra, Hamming, Truths, WeightedHamming

__all__ = [
    "PRECOMPUTED",
    "TRUTHS",
    "BrayCurtis",
    "Canberra",
    "Correlation",
    "Cosine",
    "Hamming",
    "Haversine",
    "Mahalanobis",
    "Powers",
    "SharedColumns",
    "Squares",
    "Truths",
    "WeightedHamming",
    "build_any_index",
    "takes_sparse_rows",
]
