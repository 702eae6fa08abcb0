"""Nearest neighbours on raw tables: numbers, categories, dates and blanks as they are."""

from nearkin.auto.estimators import AutoKNNClassifier, AutoKNNRegressor
from nearkin.auto.outliers import Outlier, find_outliers
from nearkin.auto.similar import find_similar

__all__ = ["AutoKNNClassifier", "AutoKNNRegressor", "Outlier", "find_outliers", "find_similar"]
