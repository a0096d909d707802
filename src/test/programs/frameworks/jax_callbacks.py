"""A compiled JAX loop that calls the host in every step, for a value and for an effect."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

from checks import report, require, require_close

STEPS = 20
seen: list[int] = []
debugged: list[int] = []


def note(total: Any) -> Any:
    seen.append(int(total))
    return np.int32(len(seen))


def step(values: Any, _: Any) -> tuple[Any, None]:
    shape = jax.ShapeDtypeStruct(values.shape, values.dtype)
    values = jax.pure_callback(lambda on_host: np.roll(np.asarray(on_host), 1), shape, values * 3)
    count = io_callback(note, jax.ShapeDtypeStruct((), jnp.int32), values.sum(), ordered=True)
    jax.debug.callback(lambda number: debugged.append(int(number)), count, ordered=True)
    return (values + count) % 1009, None


require(jax.default_backend() == "gpu", "JAX is not on the GPU")
result, _ = jax.jit(lambda start: jax.lax.scan(step, start, length=STEPS))(jnp.arange(4096))
jax.effects_barrier()

expected, totals = np.arange(4096), []
for number in range(1, STEPS + 1):
    expected = np.roll(expected * 3, 1)
    totals.append(expected.sum())
    expected = (expected + number) % 1009
require_close(result, expected)
require_close(seen, totals)
require_close(debugged, range(1, STEPS + 1))
report(result, seen)
