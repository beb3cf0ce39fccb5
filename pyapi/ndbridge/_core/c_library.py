"""Where C programs find the engine."""

from pathlib import Path

from ndbridge._core import _native

__all__ = ["get_library_dir"]


def get_library_dir() -> str:
    """The folder for `-L` and `-rpath`, to link with `-lndbridge`. The header is in `include`."""
    return str(Path(_native.__file__).parents[1])
