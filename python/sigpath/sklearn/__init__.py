"""Signature features as scikit-learn transformers."""

from sigpath.sklearn._events import EventFeatures
from sigpath.sklearn._paths import SignatureFeatures
from sigpath.sklearn._tables import TableFeatures

__all__ = ["EventFeatures", "SignatureFeatures", "TableFeatures"]
