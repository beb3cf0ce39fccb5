"""Public names, as pickles and `help` show them."""

from collections.abc import Mapping
from typing import Any


def publish(package: Mapping[str, Any]) -> None:
    """Makes the module with these variables the home of what it took from private ones.

    A pickle names a class or a function by its home, and must outlive any move.
    """
    for name, value in package.items():
        home = getattr(value, "__module__", "")
        if not name.startswith("_") and home.startswith("ndbridge.") and "._" in home:
            value.__module__ = package["__name__"]
