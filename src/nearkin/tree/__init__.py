"""Decision trees on raw tables: one grower on flat arrays, and typed nodes for people and exports."""

from nearkin.tree.estimators import TreeClassifier, TreeRegressor
from nearkin.tree.id3 import ID3Classifier
from nearkin.tree.information import entropy, information_gain

__all__ = ["ID3Classifier", "TreeClassifier", "TreeRegressor", "entropy", "information_gain"]
