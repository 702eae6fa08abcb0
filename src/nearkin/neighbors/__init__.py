"""scikit-learn's neighbours API, with exact answers: a thin layer on `nearkin.search`."""

from nearkin.neighbors.predictors import KNeighborsClassifier, KNeighborsRegressor
from nearkin.neighbors.trees import BallTree, KDTree
from nearkin.neighbors.unsupervised import NearestNeighbors

__all__ = ["BallTree", "KDTree", "KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]
