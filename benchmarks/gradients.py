"""Times backward passes, and training steps in PyTorch and JAX, against pySigLib."""

import argparse
import resource
from collections.abc import Callable
from typing import Any

import numpy as np
import pysiglib

import sigpath as sp
from engine import SHAPES, Shape, random_shapes
from harness import Call, against_peers, duration, header, race, row, summarise, walks

COLUMNS = ("shape", "sigpath", "peer", "its time", "ratio")


def backward(shape: Shape, threads: int) -> dict[str, Call]:
    """The signature's. pySigLib is given the signature that it needs."""
    paths, depth = walks(*shape[:3]), shape[3]
    sig = sp.signature(paths, depth)
    grad = np.random.default_rng(1).standard_normal(sig.shape)
    return {
        "sigpath": lambda: sp.signature_vjp(paths, depth, grad, threads=threads),
        "pySigLib": lambda: pysiglib.sig_backprop(paths, sig, grad, depth, n_jobs=threads),
    }


def log_backward(shape: Shape, threads: int) -> dict[str, Call]:
    """The log-signature's, in the Lyndon basis."""
    paths, (channels, depth) = walks(*shape[:3]), shape[2:]
    sig = sp.signature(paths, depth)
    grad = np.random.default_rng(1).standard_normal(
        (len(paths), sp.logsignature_length(channels, depth))
    )
    pysiglib.prepare_log_sig(channels, depth, 1, device="cpu")

    def peer() -> np.ndarray:
        bar = pysiglib.sig_to_log_sig_backprop(sig, grad, channels, depth, n_jobs=threads)
        return pysiglib.sig_backprop(paths, sig, bar, depth, n_jobs=threads)

    return {
        "sigpath": lambda: sp.logsignature_vjp(paths, depth, grad, threads=threads),
        "pySigLib": peer,
    }


def torch_step(shape: Shape, threads: int) -> dict[str, Call]:
    """Forward and backward through autograd."""
    import torch
    from pysiglib import torch_api

    torch.set_num_threads(threads)
    paths, depth = torch.tensor(walks(*shape[:3]), requires_grad=True), shape[3]
    grad = torch.randn_like(sp.signature(paths, depth))
    return {
        "sigpath": lambda: torch.autograd.grad(
            sp.signature(paths, depth, threads=threads), paths, grad
        )[0],
        "pySigLib": lambda: torch.autograd.grad(
            torch_api.sig(paths, depth, n_jobs=threads), paths, grad
        )[0],
    }


def jax_step(shape: Shape, threads: int) -> dict[str, Call]:
    """A jitted value and gradient."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from pysiglib import jax_api

    paths, depth = jax.numpy.asarray(walks(*shape[:3])), shape[3]
    grad = jax.random.normal(jax.random.key(1), sp.signature(paths, depth).shape)

    def step(signature: Callable[[Any], Any]) -> Call:
        both = jax.jit(jax.value_and_grad(lambda x, grad: jax.numpy.vdot(signature(x), grad)))
        return lambda: jax.block_until_ready(both(paths, grad))[1]

    return {
        "sigpath": step(lambda x: sp.signature(x, depth, threads=threads)),
        "pySigLib": step(lambda x: jax_api.sig(x, depth, n_jobs=threads)),
    }


def agreeing(calls: dict[str, Call]) -> dict[str, Call]:
    """The same calls, after checking that they give one gradient."""
    ours, theirs = (np.asarray(call()) for call in calls.values())
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-7 * np.abs(theirs).max())
    return calls


def windows(threads: int) -> None:
    """The cost of a rolling window's gradient by its size."""
    header("Backward, 40,000 points, 4 channels, depth 4", "window", "per row")
    path = walks(1, 40_000, 4)
    for window in [*map(sp.Rolling, (20, 50, 250, 2000, 10_000)), sp.Expanding()]:
        grad = np.ones_like(sp.signature(path, 4, window=window))
        times = race(
            {
                "sigpath": lambda w=window, g=grad: sp.signature_vjp(
                    path, 4, g, window=w, threads=threads
                )
            }
        )
        row(window, duration(times["sigpath"] / grad.shape[1]))


def memory(threads: int) -> None:
    """How far one long path's gradient raises the peak, beyond itself. It must run first."""
    header("Backward, one path, 4 channels, depth 5", "points", "beyond the gradient")
    path, grad = np.random.default_rng(0).random((10**7, 4)), np.ones(sp.signature_length(4, 5))
    sp.signature_vjp(path[:100], 5, grad)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for points in (10**5, 10**6, 10**7):
        size = sp.signature_vjp(path[:points], 5, grad, threads=threads).nbytes
        peak = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024
        row(points, f"{(peak - size) / 1e6:.0f} MB")


if __name__ == "__main__":
    races = {race.__name__: race for race in (backward, log_backward, torch_step, jax_step)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["memory", *races, "windows"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--random", type=int, help="this many random shapes, in place of the usual")
    arguments = parser.parse_args()
    shapes = random_shapes(arguments.random, 0) if arguments.random else SHAPES
    for part in arguments.parts:
        if part not in races:
            {"windows": windows, "memory": memory}[part](arguments.threads)
            continue
        header(f"{part}, {arguments.threads} thread(s)", *COLUMNS)
        summarise(
            against_peers(shape, agreeing(races[part](shape, arguments.threads)))
            for shape in shapes
        )
