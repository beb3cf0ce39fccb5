"""Elementwise functions. Operands broadcast, and may be arrays, numbers or lists."""

# ruff: noqa: F403
from ndbridge._functions.elementwise.arithmetic import *
from ndbridge._functions.elementwise.elementary import *
from ndbridge._functions.elementwise.logic import *
from ndbridge._functions.elementwise.predicates import *
from ndbridge._functions.elementwise.special import *
