"""Calls that must be differentiable in every framework: a function and its inputs for each."""

import numpy as np

import sigpath as sp
from helpers import walks

PATHS = walks(2, 6, 3)
SIGNATURES = sp.signature(walks(4, 5, 3), 4)
DAYS = np.datetime64("2024-01-01T00:00:00.000000001") + np.array([0, 1, 1, 4, 5, 9], "m8[D]")
CODES = np.array([[0, 2, 1, 1, 0], [2, 2, 0, 1, 2]])

# These have second derivatives in PyTorch.
TWICE = {
    "signature": (lambda x: sp.signature(x, 4), PATHS),
    "one channel": (lambda x: sp.signature(x, 4, constant=True), PATHS[0, :, 0]),
    "strict words": (lambda x: sp.signature(x, 4, strict=True, words=[(0, 2, 1, 1), (2,)]), PATHS),
    "ragged": (lambda a, b: sp.signature([a, b], 4), PATHS[0], PATHS[1, :3]),
    "rolling": (
        lambda x: sp.signature(x, 2, window=sp.Rolling(4), augment=["lead_lag(0)", "time"]),
        PATHS,
    ),
    "dates": (
        lambda x: sp.signature(x, 2, window=sp.Rolling("3d"), times=DAYS, augment=sp.Time("1d")),
        PATHS,
    ),
    "staged": (
        lambda x: sp.signature(x, 2, augment=["cumsum", sp.Basepoint([1, 2, 3]), sp.Cumsum(1)]),
        PATHS,
    ),
    "fading": (
        lambda x: sp.signature(x, 3, window=sp.Fading(2), augment="invisibility_reset"),
        PATHS[0, :5, :1],
    ),
    "fading totals": (
        lambda x: sp.logsignature(x, 2, window=sp.Fading(duration=1.5), augment=["cumsum"] * 2),
        PATHS[0],
    ),
    "chunks": (lambda x: sp.logsignature(x, 2, window=sp.Chunks(2)), PATHS),
    "several": (
        lambda x: sp.signature(
            x, 2, window=[sp.Rolling(2, 2), sp.Fading(2)], augment="lead_lag", words="independent"
        ),
        PATHS[..., :1],
    ),
    "lyndon": (lambda x: sp.logsignature(x, 4, window=sp.Dyadic(2)), PATHS[0]),
}
ONCE = {
    "log": (lambda x: sp.signature(x, 3, augment=["log(1)", "invisibility_reset"]), np.exp(PATHS)),
    "hall": (lambda x: sp.logsignature(x, 4, basis="hall"), PATHS),
    "area": (lambda x: sp.levy_area(x, window=sp.Intervals([(1, None)])), PATHS),
    "augment": (lambda x: sp.augment(x, ["log", "time", "cumsum", "lead_lag"]), np.exp(PATHS)),
    "combine": (lambda a, b: sp.combine(a, b, 3, 4), SIGNATURES, SIGNATURES[0]),
    "inverse": (lambda a: sp.inverse(a, 3, 4), SIGNATURES[:1]),
    "to log": (lambda a: sp.signature_to_log(a, 3, 4, basis="brackets"), SIGNATURES),
    "from log": (lambda a: sp.log_to_signature(a, 3, 4, constant=True), sp.logsignature(PATHS, 4)),
    "from hall": (lambda a: sp.log_to_signature(a, 3, 4, basis="hall"), sp.logsignature(PATHS, 4)),
    "gram": (
        lambda x: sp.signature_kernel(x, normalize=True, augment="time", tolerance=1e-10),
        PATHS,
    ),
    "graded": (
        lambda x, y: sp.signature_kernel(x, [y, y[:3]], depth=3, static=sp.RBF(0.8)),
        PATHS,
        PATHS[0] / 2,
    ),
    "listed": (
        lambda x, y: sp.signature_kernel(x, y, depth=2, normalize=True),
        PATHS,
        PATHS[0] / 2,
    ),
    "mmd": (
        lambda x, y: sp.mmd(x, y, static=sp.RBF(2.0), tolerance=1e-10),
        PATHS,
        walks(3, 20, 3, seed=1),
    ),
    "large steps": (
        lambda x, y: sp.signature_kernel(x, y, tolerance=1e-9),
        PATHS[0] * 2.1,
        walks(40, 3, seed=2),
    ),
    "weights": (
        lambda w: sp.event_signature(CODES, 4, n_types=3, weights=w, window=sp.Rolling(3)),
        PATHS[0, :5, 0],
    ),
    "fading events": (
        lambda w: sp.event_signature(
            CODES, 2, n_types=3, weights=w, window=[sp.Fading(2), sp.Rolling(2)], augment="time"
        ),
        PATHS[0, :5, 0],
    ),
    "event chunks": (
        lambda e: sp.event_signature(CODES, 2, embedding=e, window=sp.Chunks(2)),
        PATHS[1, :3],
    ),
    "embedding": (
        lambda w, e: sp.event_signature(
            [[0, 2, 1], [1, 1]], 3, weights=[w[:3], w[3:]], embedding=e, augment="time"
        ),
        PATHS[0, :5, 0],
        PATHS[1, :3],
    ),
}
CALLS = TWICE | ONCE
