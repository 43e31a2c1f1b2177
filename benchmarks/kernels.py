"""Times Gram matrices against pySigLib, at settings where its error is no smaller."""

import argparse
from typing import Any

import numpy as np
import pysiglib
import torch

import sigpath as sp
from harness import duration, header, race, row, sample, walks

# Paths on each side, points, channels.
SHAPES = [(64, 64, 4), (32, 256, 8), (1, 4000, 4)]
SETTINGS = [{"method": "polynomial", "order": order} for order in range(2, 17)]
SETTINGS += [{"method": "finite_difference", "dyadic_order": order} for order in range(3)]
# The errors are measured on this many paths of each side.
CHECKED = 8


def compare(shape: tuple[int, int, int], tolerances: list[float], threads: int) -> None:
    """Prints a row for each tolerance."""
    x, y = walks(*shape), walks(*shape, seed=1)
    a, b = x[:CHECKED].copy(), y[:CHECKED].copy()
    exact = pysiglib.sig_kernel_gram(a, b, method="polynomial", order=20)
    scale = np.sqrt(np.outer(*(np.diag(sp.signature_kernel(side)) for side in (a, b))))

    def error(gram: np.ndarray) -> float:
        return float(np.abs((gram[:CHECKED, :CHECKED] - exact) / scale).max())

    def measure(setting: dict[str, Any]) -> tuple[float, float]:
        grams = []
        seconds = min(
            sample(lambda: grams.append(pysiglib.sig_kernel_gram(a, b, **setting)))
            for _ in range(3)
        )
        return seconds, error(grams[0])

    peers = [(*measure(setting), setting) for setting in SETTINGS]
    tensors, ones = (
        [torch.tensor(side, requires_grad=True) for side in (x, y)],
        np.ones((len(x), len(y))),
    )
    for tolerance in tolerances:
        options = {"tolerance": tolerance, "threads": threads}
        ours = error(sp.signature_kernel(x, y, **options))
        # The nearest error to ours that is no smaller, and the fastest setting that reaches it.
        bar = min((own for _, own, _ in peers if own >= ours), default=1.0)
        _, theirs, setting = min(
            (peer for peer in peers if peer[1] <= bar), key=lambda peer: peer[0]
        )
        peer, gram = setting | {"n_jobs": threads}, sp.signature_kernel(*tensors, **options).sum()
        forward = race(
            {
                "sigpath": lambda o=options: sp.signature_kernel(x, y, **o),
                "peer": lambda p=peer: pysiglib.sig_kernel_gram(x, y, **p),
            }
        )
        backward = race(
            {
                "sigpath": lambda g=gram: torch.autograd.grad(g, tensors, retain_graph=True),
                "peer": lambda p=peer: pysiglib.sig_kernel_gram_backprop(
                    ones, x, y, right_deriv=True, **p
                ),
            }
        )
        ratios = (
            f"{duration(times['sigpath'])}, {times['peer'] / times['sigpath']:.1f}x"
            for times in (forward, backward)
        )
        row(
            shape,
            tolerance,
            f"{ours:.0e}",
            " ".join(map(str, setting.values())),
            f"{theirs:.0e}",
            *ratios,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tolerances", nargs="*", type=float, default=[1e-2, 1e-6])
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    header(
        "Gram matrices",
        "shape",
        "tolerance",
        "error",
        "pySigLib",
        "its error",
        "forward",
        "backward",
    )
    for shape in SHAPES:
        compare(shape, arguments.tolerances, arguments.threads)
