"""What the programs here share. Each checks its own results, and ends by printing their digest."""

import hashlib
from typing import Any

import numpy as np


def as_array(value: Any) -> Any:
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def require(condition: object, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong: {what}")


def require_close(actual: Any, expected: Any, tolerance: float = 0) -> None:
    np.testing.assert_allclose(as_array(actual), as_array(expected), tolerance, tolerance)


def report(*results: Any) -> None:
    digest = hashlib.sha256()
    for result in results:
        digest.update(as_array(result).tobytes())
    print(f"digest {digest.hexdigest()[:16]}", flush=True)
