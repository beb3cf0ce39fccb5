"""Elementwise functions. Operands broadcast, and may be arrays, numbers or lists."""

# ruff: noqa: F403
from ndbridge._elementwise._arithmetic import *
from ndbridge._elementwise._comparison import *
from ndbridge._elementwise._elementary import *
from ndbridge._elementwise._logic import *
from ndbridge._elementwise._special import *
