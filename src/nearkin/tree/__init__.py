"""Decision trees on raw tables: one grower on flat arrays, and typed nodes for people and exports."""

from nearkin.tree.estimators import ID3Classifier, TreeClassifier, TreeRegressor
from nearkin.tree.information import entropy, information_gain

__all__ = ["ID3Classifier", "TreeClassifier", "TreeRegressor", "entropy", "information_gain"]
