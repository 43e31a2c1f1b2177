"""Trains a small network with a signature layer on pen strokes, and prints its test accuracy.

The data is "Pen-Based Recognition of Handwritten Digits" by E. Alpaydin and F. Alimoglu, from
https://doi.org/10.24432/C5MG6K (CC BY 4.0).
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn

from sigpath.torch import Signature


def load(file: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """Strokes of shape (digits, 8, 2), and their labels."""
    rows = torch.from_numpy(np.loadtxt(file, delimiter=",", dtype=np.float32))
    return rows[:, :-1].reshape(-1, 8, 2) / 50 - 1, rows[:, -1].long()


def network() -> nn.Module:
    """Learns which path to take the signature of, and then a linear readout."""
    signature = Signature(3, augment=["time", "basepoint"])
    features = signature.out_features(4)
    lift = nn.Sequential(nn.Linear(2, 32), nn.GELU(), nn.Linear(32, 4))
    return nn.Sequential(lift, signature, nn.BatchNorm1d(features), nn.Linear(features, 10))


def main() -> None:
    """Trains and tests."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds pendigits.tra and pendigits.tes")
    parser.add_argument("--epochs", type=int, default=20)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    (strokes, labels), model = load(arguments.folder / "pendigits.tra"), network()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, arguments.epochs)
    for _ in range(arguments.epochs):
        for batch in torch.randperm(len(strokes)).split(128):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(strokes[batch]), labels[batch]).backward()
            optimiser.step()
        schedule.step()
    strokes, labels = load(arguments.folder / "pendigits.tes")
    correct = model.eval()(strokes).argmax(dim=1) == labels
    print(f"test accuracy: {correct.float().mean():.2%}")


if __name__ == "__main__":
    main()
