"""Keeps weights and activations on the CPU, and moves them by non-blocking copies."""

import torch

from checks import report, require_close
from training import new_model, train

with torch.autograd.graph.save_on_cpu(pin_memory=True):
    losses = train(new_model())
require_close(losses, train(new_model()))

weights = [(torch.randn(1024, 1024) / 32).pin_memory() for _ in range(12)]
outputs = [torch.empty(256, 1024).pin_memory() for _ in weights]
start = torch.randn(256, 1024, device="cuda")
copier, computer = torch.cuda.Stream(), torch.cuda.current_stream()
for _ in range(3):
    value = start
    for weight, output in zip(weights, outputs, strict=True):
        with torch.cuda.stream(copier):
            resident = weight.to("cuda", non_blocking=True)
        computer.wait_stream(copier)
        resident.record_stream(computer)
        value = (value @ resident).tanh()
        output.copy_(value, non_blocking=True)
    # It goes back up before the host has waited for it to come down.
    returned = outputs[-1].to("cuda", non_blocking=True)
    computer.record_event().synchronize()

    value = start
    for weight, output in zip(weights, outputs, strict=True):
        value = (value @ weight.cuda()).tanh()
        require_close(output, value)
        weight.mul_(1.25)
    require_close(returned, value)
report(losses, *outputs)
