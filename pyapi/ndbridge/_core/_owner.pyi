from collections.abc import Callable
from typing import Any, ClassVar, Self

class Owner:
    _handle: Any
    # A subclass names the ABI's function, which gets the handle when the owner goes.
    _release: ClassVar[Any]

    # A new owner of the handle that the call returns, which is null if it failed.
    @classmethod
    def _from_call(cls, function: Callable[..., Any], /, *arguments: Any) -> Self: ...
