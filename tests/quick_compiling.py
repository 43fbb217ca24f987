"""For folders of tests whose many tiny programs each run for an instant.

test_optimised_programs.py runs every family of layers, losses and executors as users get it.
"""

import jax
import pytest


@pytest.fixture(scope="module", autouse=True)
def quick_compiling():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
