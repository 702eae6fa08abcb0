"""The model file: a zip of JSON and plain arrays, whose loading runs no code."""

from nearkin.storage.model_file import is_model_file, load, load_with_origin, save
from nearkin.storage.origin import Origin

__all__ = ["Origin", "is_model_file", "load", "load_with_origin", "save"]
