"""Elementwise functions. Operands broadcast, and may be arrays, numbers or lists."""

# ruff: noqa: F403
from ndbridge._functions.elementwise._arithmetic import *
from ndbridge._functions.elementwise._elementary import *
from ndbridge._functions.elementwise._logic import *
from ndbridge._functions.elementwise._predicates import *
from ndbridge._functions.elementwise._special import *
