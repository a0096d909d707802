"""Grows, frees and trims under the allocator that PYTORCH_CUDA_ALLOC_CONF names."""

import os
import random

import torch

from checks import report, require
from training import new_model, train

side = torch.cuda.Stream()
chance = random.Random(1)
live = {}
for step in range(200):
    with torch.cuda.stream(side if step % 3 == 0 else torch.cuda.default_stream()):
        live[step] = torch.full((1 << chance.randrange(4, 25),), step, device="cuda")
    if len(live) > 12:
        torch.cuda.synchronize()
        value = chance.choice(sorted(live))
        require((live.pop(value) == value).all(), f"the tensor of step {value} has changed")
    if step % 50 == 49:
        torch.cuda.empty_cache()

if "cudaMallocAsync" in os.environ["PYTORCH_CUDA_ALLOC_CONF"]:
    require(torch.cuda.get_allocator_backend() == "cudaMallocAsync", "another allocator is in use")
else:
    segments = torch.cuda.memory_snapshot()
    require(any(segment["is_expandable"] for segment in segments), "no segment is expandable")

try:
    torch.empty(1 << 38, dtype=torch.uint8, device="cuda")
    require(False, "256 GiB were allocated")
except torch.OutOfMemoryError:
    pass
report(train(new_model()), [tensor.sum().item() for tensor in live.values()])
