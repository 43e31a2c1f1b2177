"""Trains a neural rough differential equation on the log-signatures of a long path's chunks.

A hidden state follows dh = f(h) dX. The log-ODE method takes one step for a whole chunk of X, with
the chunk's log-signature in place of dX, so 256 steps become 8. At depth 1 it sees only the chunks'
ends. The task is to tell where the top of a ball ends up, once it has rolled along the path.
"""

import torch
from torch import nn

import sigpath as sp
from sigpath.torch import LogSignature

STEPS, CHUNK, HIDDEN = 256, 32, 8


class NeuralRDE(nn.Module):
    """A learned vector field for each term of the log-signature, and a linear readout."""

    def __init__(self, channels: int, depth: int, outputs: int) -> None:
        super().__init__()
        self.chunks = LogSignature(depth, window=sp.Chunks(CHUNK))
        terms = self.chunks.out_features(channels)
        self.start = nn.Parameter(torch.randn(HIDDEN))
        self.fields = nn.Sequential(
            nn.Linear(HIDDEN, 32),
            nn.Tanh(),
            nn.Linear(32, HIDDEN * terms),
            nn.Unflatten(1, (HIDDEN, terms)),
        )
        self.readout = nn.Linear(HIDDEN, outputs)

    def forward(self, paths: torch.Tensor) -> torch.Tensor:
        """Takes a step of the midpoint rule for each chunk."""
        state = self.start.expand(len(paths), -1)
        for terms in self.chunks(paths)[..., None].unbind(dim=1):
            halfway = state + (self.fields(state) @ terms)[..., 0] / 2
            state = state + (self.fields(halfway) @ terms)[..., 0]
        return self.readout(state)


def rolled_balls(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Random walks in the plane, and where each leaves the top of a unit ball that it rolls."""
    moves = torch.randn(count, STEPS, 2) / STEPS**0.5
    top = torch.tensor([0.0, 0.0, 1.0]).expand(count, 3)
    for x, y in moves.permute(1, 2, 0):
        angle = torch.hypot(x, y)[:, None]
        axis = torch.stack([-y, x, 0 * x], dim=1) / angle
        along = axis * (axis * top).sum(dim=1, keepdim=True)
        top = along + (top - along) * angle.cos() + torch.linalg.cross(axis, top) * angle.sin()
    return nn.functional.pad(moves.cumsum(dim=1), (0, 0, 1, 0)), top


def main() -> None:
    """Prints the error on new paths at each depth, over the target's standard deviation."""
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The tensors are too small to share out.
    (paths, tops), (new_paths, new_tops) = rolled_balls(4096), rolled_balls(2048)
    for depth in (1, 2):
        model, updates = NeuralRDE(2, depth, 3), 250
        optimiser = torch.optim.Adam(model.parameters(), lr=2e-2)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
        for batch in torch.randint(len(paths), (updates, 64)):
            optimiser.zero_grad()
            nn.functional.mse_loss(model(paths[batch]), tops[batch]).backward()
            optimiser.step()
            schedule.step()
        error = nn.functional.mse_loss(model(new_paths), new_tops) / new_tops.var(dim=0).mean()
        print(f"depth {depth}: relative error {error.sqrt().item():.3f}")


if __name__ == "__main__":
    main()
