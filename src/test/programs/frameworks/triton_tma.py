"""A Triton matrix product whose loads and stores go through tensor maps made on the host."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from checks import report, require, require_close

SIZE, TILE = 512, 64


@triton.jit  # type: ignore[untyped-decorator]
def multiply(left, right, product, size, tile: tl.constexpr):  # type: ignore[no-untyped-def]
    row, column = tl.program_id(0) * tile, tl.program_id(1) * tile
    total = tl.zeros((tile, tile), tl.float32)
    for step in range(0, size, tile):
        total += tl.dot(left.load([row, step]), right.load([step, column]))
    product.store([row, column], total)


torch.manual_seed(1)
products = []
for _ in range(3):
    # Small integers, so that the result is exact.
    left, right = (torch.randint(-4, 5, (SIZE, SIZE), device="cuda").half() for _ in range(2))
    products.append(torch.zeros(SIZE, SIZE, device="cuda"))
    maps = [
        TensorDescriptor.from_tensor(each, [TILE, TILE]) for each in (left, right, products[-1])
    ]
    kernel = multiply[(SIZE // TILE, SIZE // TILE)](*maps, SIZE, TILE)
    require("cp.async.bulk.tensor" in kernel.asm["ptx"], "the kernel does not use TMA")
    require_close(products[-1], left.cpu().float() @ right.cpu().float())
report(*products)
