"""How brs compiles its Numba kernels."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a function to run without the GIL, cached on disk where it can be."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # A read-only install, and no home to write to.
            return njit(nogil=True, **options)(function)

    return compiled
