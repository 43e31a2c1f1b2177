"""Signatures as PyTorch modules. The functions of `sigpath` take tensors as they are."""

from typing import Any

import torch

import sigpath
import sigpath._torch  # Registers the operators, which an exported program needs to load.
from sigpath._frameworks import lasting

__all__ = ["LogSignature", "Signature"]


class Signature(torch.nn.Module):  # type: ignore[misc]
    """A layer with no parameters that calls `sigpath.signature` with these options.

    Examples:
        >>> layer = Signature(2, augment="time")
        >>> tuple(layer(torch.zeros(8, 50, 3)).shape), layer.out_features(3)
        ((8, 20), 20)
    """

    def __init__(self, depth: int, **options: Any) -> None:
        super().__init__()
        self.depth = depth
        self.options = {name: lasting(value) for name, value in options.items()}

    def forward(self, paths: Any, times: Any = None) -> Any:
        """The features of ``(..., points, channels)``, or of a list of paths."""
        return sigpath.signature(paths, self.depth, times=times, **self.options)

    def out_features(self, channels: int, times: Any = None) -> int:
        """The length of the result's last axis, for the layer after this one.

        If `forward` will have ``times``, give any here, since more words are then independent.
        """
        options = dict(self.options)
        if isinstance(options.get("window"), sigpath.Dyadic | sigpath.Intervals):
            options["window"] = None
        return len(sigpath.feature_names(channels, self.depth, times=times, **options))

    def extra_repr(self) -> str:
        """The options."""
        options = {"depth": self.depth} | self.options
        return ", ".join(f"{name}={value!r}" for name, value in options.items())


class LogSignature(Signature):
    """A layer with no parameters that calls `sigpath.logsignature` with these options."""

    def __init__(self, depth: int, *, basis: str = "lyndon", **options: Any) -> None:
        super().__init__(depth, basis=basis, **options)

    def forward(self, paths: Any, times: Any = None) -> Any:
        """The features of ``(..., points, channels)``, or of a list of paths."""
        return sigpath.logsignature(paths, self.depth, times=times, **self.options)
