import gc

import pytest


@pytest.fixture(autouse=True)
def scope():
    """So that no check leaves arrays for Java's collector to free during another."""
    from jvm.bridge.in_jvm.java import Scope

    with Scope.open():
        yield


@pytest.fixture(autouse=True, scope="session")
def quick_collections():
    """Each check for leaks collects garbage, and need not go through all that is imported."""
    gc.collect()
    gc.freeze()
