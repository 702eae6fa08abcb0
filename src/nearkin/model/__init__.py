"""What every table model shares: the gate through which tables enter, and the schema it remembers."""

from nearkin.model.base import TableClassifier, TableModel, TableRegressor
from nearkin.model.schema import Feature, Schema, learn_schema

__all__ = ["Feature", "Schema", "TableClassifier", "TableModel", "TableRegressor", "learn_schema"]
