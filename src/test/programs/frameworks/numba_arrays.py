"""Numba kernels on managed, mapped and registered arrays, which the host changes in between."""

from typing import Any

import numpy as np
from numba import cuda

from checks import report, require_close

COUNT = 100_003

# numba-cuda asks for this at its first compilation, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)


@cuda.jit  # type: ignore[untyped-decorator]
def stir(values: Any) -> None:
    at = cuda.grid(1)
    if at < values.size:
        values[at] = values[at] * 3 + at


def take_turns(on_host: Any, on_device: Any) -> Any:
    expected = np.arange(COUNT)
    on_host[:] = expected
    for turn in range(5):
        stir[COUNT // 256 + 1, 256](on_device)
        cuda.synchronize()
        expected = expected * 3 + np.arange(COUNT)
        require_close(np.array(on_host), expected)
        on_host[turn::7] = expected[turn::7] = turn
    return np.array(on_host)


managed = cuda.managed_array(COUNT, np.int64)
mapped = cuda.mapped_array(COUNT, np.int64)
ordinary = np.zeros(COUNT, np.int64)
with cuda.mapped(ordinary) as registered:
    results = [take_turns(ordinary, registered)]
report(take_turns(managed, managed), take_turns(mapped, mapped), *results)
