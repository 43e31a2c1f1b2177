"""Fast, accurate path signatures for machine learning.

>>> import sigpath as sp
>>> sp.signature([[0, 0], [1, 0], [1, 1]], depth=2).tolist()
[1.0, 1.0, 0.5, 1.0, 0.0, 0.5]
>>> sp.feature_names(["x", "y"], depth=2)
['S(x)', 'S(y)', 'S(x>x)', 'S(x>y)', 'S(y>x)', 'S(y>y)']
"""

from sigpath import functionals
from sigpath._algebra import combine, inverse, log_to_signature, signature_to_log
from sigpath._augmentations import (
    Basepoint,
    Count,
    Cumsum,
    InvisibilityReset,
    LeadLag,
    Log,
    Observed,
    Rectilinear,
    Time,
)
from sigpath._core import VERSION
from sigpath._events import event_signature
from sigpath._functional import Functional
from sigpath._gradients import logsignature_vjp, signature_vjp
from sigpath._kernels import RBF, MMDTest, mmd, mmd_test, signature_kernel
from sigpath._live import Live
from sigpath._patterns import SparseFeatures
from sigpath._recipes import EventRecipe, Recipe
from sigpath._reconstruct import Reconstruction, reconstruct
from sigpath._stream import Stream
from sigpath._tables import event_features, features
from sigpath._transforms import augment, feature_names, levy_area, logsignature, signature
from sigpath._windows import Chunks, Dyadic, Expanding, Fading, Intervals, Rolling
from sigpath._words import (
    logsignature_length,
    lyndon_words,
    shuffle,
    signature_length,
    weighted_words,
    words,
)

__version__ = VERSION

__all__ = [
    "RBF",
    "Basepoint",
    "Chunks",
    "Count",
    "Cumsum",
    "Dyadic",
    "EventRecipe",
    "Expanding",
    "Fading",
    "Functional",
    "Intervals",
    "InvisibilityReset",
    "LeadLag",
    "Live",
    "Log",
    "MMDTest",
    "Observed",
    "Recipe",
    "Reconstruction",
    "Rectilinear",
    "Rolling",
    "SparseFeatures",
    "Stream",
    "Time",
    "augment",
    "combine",
    "event_features",
    "event_signature",
    "feature_names",
    "features",
    "functionals",
    "inverse",
    "levy_area",
    "log_to_signature",
    "logsignature",
    "logsignature_length",
    "logsignature_vjp",
    "lyndon_words",
    "mmd",
    "mmd_test",
    "reconstruct",
    "shuffle",
    "signature",
    "signature_kernel",
    "signature_length",
    "signature_to_log",
    "signature_vjp",
    "weighted_words",
    "words",
]
