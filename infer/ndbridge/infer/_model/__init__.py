"""A model, saved or traced."""

from ndbridge._released import find as __getattr__  # noqa: F401
