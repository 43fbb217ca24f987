"""Running scikit-learn's models side by side."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from threadpoolctl import ThreadpoolController


@contextmanager
def single_threads(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Workers of one thread each. The OpenMP limit is each thread's own; that of BLAS is shared."""
    with suppress(ImportError):  # scikit-learn imports it late, while other threads look at it.
        import pandas  # noqa: F401
    libraries = ThreadpoolController()
    with (
        libraries.limit(limits=1),
        # A capped number of iterations, or a constant column, is no concern of the user's.
        warnings.catch_warnings(action="ignore"),
        ThreadPoolExecutor(workers, initializer=lambda: libraries.limit(limits=1)) as pool,
    ):
        yield pool
