"""A small deterministic PyTorch model, and a loop that trains it."""

import os
from typing import Any

import torch

from checks import require

os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
WIDTH = 256


def new_model() -> Any:
    torch.manual_seed(1)
    layers = [torch.nn.Linear(WIDTH, 1024), torch.nn.GELU(), torch.nn.Linear(1024, WIDTH)]
    return torch.nn.Sequential(*layers).cuda()


def loss_of(model: Any, inputs: Any) -> Any:
    return (model(inputs) - inputs.roll(1, 1)).square().mean()


def train(model: Any, steps: int = 30, rows: int = 512) -> list[float]:
    """Returns each step's loss."""
    optimizer = torch.optim.SGD(model.parameters(), lr=5.0)
    torch.manual_seed(2)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = loss_of(model, torch.randn(rows, WIDTH, device="cuda"))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    require(losses[-1] < losses[0], f"the loss did not fall: {losses}")
    return losses
