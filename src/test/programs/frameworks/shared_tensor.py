"""Shares a CUDA tensor with a child process. Each sees what the other writes."""

from typing import Any

import torch

from checks import report, require, require_close

PATIENCE_S = 120


def double_twice(pipe: Any) -> None:
    tensor = pipe.recv()
    for _ in range(2):
        tensor.mul_(2)
        pipe.send(tensor.sum().item())
        pipe.recv()


def main() -> None:
    context = torch.multiprocessing.get_context("spawn")
    pipe, childs_end = context.Pipe()
    child = context.Process(target=double_twice, args=(childs_end,), daemon=True)
    child.start()
    childs_end.close()
    expected = torch.arange(1 << 20)
    tensor = expected.cuda()
    pipe.send(tensor)
    for _ in range(2):
        expected *= 2
        require(pipe.poll(PATIENCE_S), "the child did not answer")
        require_close(pipe.recv(), expected.sum())
        require_close(tensor, expected)
        expected += 1
        tensor += 1
        torch.cuda.synchronize()
        pipe.send(None)
    child.join(PATIENCE_S)
    require(child.exitcode == 0, f"the child ended with {child.exitcode}")
    report(tensor)


if __name__ == "__main__":
    main()
