"""scikit-learn's neighbours API, with exact answers: a thin layer on `nearkin.search`."""

from nearkin.neighbors.classifiers import KNeighborsClassifier, RadiusNeighborsClassifier
from nearkin.neighbors.graphs import sort_graph_by_row_values
from nearkin.neighbors.metrics import VALID_METRICS, VALID_METRICS_SPARSE
from nearkin.neighbors.outliers import LocalOutlierFactor
from nearkin.neighbors.regressors import KNeighborsRegressor, RadiusNeighborsRegressor
from nearkin.neighbors.transformers import KNeighborsTransformer, RadiusNeighborsTransformer
from nearkin.neighbors.trees import BallTree, KDTree
from nearkin.neighbors.unsupervised import NearestNeighbors, kneighbors_graph, radius_neighbors_graph

__all__ = [
    "VALID_METRICS",
    "VALID_METRICS_SPARSE",
    "BallTree",
    "KDTree",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
    "sort_graph_by_row_values",
]
