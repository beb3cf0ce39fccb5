"""Elementwise functions. Operands broadcast, and may be arrays, numbers or lists."""

# ruff: noqa: F403
from ndbridge._functions.elementwise._composed import *
from ndbridge._functions.elementwise._ops import *
