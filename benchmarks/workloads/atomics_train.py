"""Trains a model whose sums are made by atomic additions, so that no two runs agree to the bit."""

from harness import measure

import torch

torch.manual_seed(1)
layer = torch.nn.Linear(256, 256).cuda()
optimizer = torch.optim.SGD(layer.parameters(), lr=1e-3)
rows = torch.randn(1 << 16, 256, device="cuda")
groups = torch.randint(0, 8, (1 << 16,), device="cuda")


def step(_: int) -> list[float]:
    sums = torch.zeros(8, 256, device="cuda").index_add(0, groups, layer(rows))
    (sums / 8192).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    return sums[0].tolist()


measure("atomics_train", step, steps=30)
