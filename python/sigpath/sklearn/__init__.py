"""Signature features and models as scikit-learn estimators."""

from sigpath.sklearn._events import EventFeatures
from sigpath.sklearn._paths import SignatureFeatures
from sigpath.sklearn._pooled import PooledSignatures, SignatureClassifier, SignatureRegressor
from sigpath.sklearn._tables import TableFeatures

__all__ = [
    "EventFeatures",
    "PooledSignatures",
    "SignatureClassifier",
    "SignatureFeatures",
    "SignatureRegressor",
    "TableFeatures",
]
