"""Tracing a Python function when nobody has called it: to describe, to prepare or to save it.

Such a trace must leave no mark, so whatever the function changes in it is put back.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import ndbridge as nd
from ndbridge._compile.interface import NONE, Guards, Recorder, identity_of
from ndbridge.infer._model.network import Network

Result = TypeVar("Result")


def _contents(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _contents(entry) for name, entry in value.items()}
    return identity_of(value) if isinstance(value, nd.NDArray) else value


def _once(body: Callable[[], Result]) -> tuple[Result, Guards]:
    recorder = Recorder({}, can_undo=True, rehearses=True)
    return recorder.run(body), recorder.guards()


def rehearsed(network: Network, body: Callable[[], Result]) -> tuple[Result, Guards]:
    """What `body` finds out by tracing the network, and the guards on that."""
    if network.python is None:
        return body(), NONE
    result, guards = _once(body)
    if guards.obstacle is None:
        return result, guards
    # It may only have filled a cache, and then with the cache full it gives the same.
    filling, is_settled = Recorder({}, can_undo=True), False
    try:
        with suppress(Exception):
            filling.run(body)
            again, steady = _once(body)
            is_settled = steady.obstacle is None and _contents(again) == _contents(result)
    finally:
        if not is_settled:
            filling.undo()
    return (again, steady) if is_settled else (result, guards)
