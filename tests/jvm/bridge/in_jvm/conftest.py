import pytest


@pytest.fixture(autouse=True)
def scope():
    """So that no check leaves arrays for Java's collector to free during another."""
    from jvm.bridge.in_jvm.java import Scope

    with Scope.open():
        yield
