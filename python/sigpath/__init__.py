"""Fast, accurate path signatures for machine learning.

>>> import sigpath as sp
>>> sp.signature([[0, 0], [1, 0], [1, 1]], depth=2).tolist()
[1.0, 1.0, 0.5, 1.0, 0.0, 0.5]
>>> sp.feature_names(["x", "y"], depth=2)
['S(x)', 'S(y)', 'S(x>x)', 'S(x>y)', 'S(y>x)', 'S(y>y)']
"""

from sigpath._algebra import combine, inverse, log_to_signature, signature_to_log
from sigpath._core import VERSION
from sigpath._transforms import feature_names, levy_area, logsignature, signature
from sigpath._words import logsignature_length, lyndon_words, shuffle, signature_length, words

__version__ = VERSION

__all__ = [
    "combine",
    "feature_names",
    "inverse",
    "levy_area",
    "log_to_signature",
    "logsignature",
    "logsignature_length",
    "lyndon_words",
    "shuffle",
    "signature",
    "signature_length",
    "signature_to_log",
    "words",
]
