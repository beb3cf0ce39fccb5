"""What an array is underneath: a native handle, or a value in a trace."""

from typing import TYPE_CHECKING, Any, Self

from ndbridge._abi import Handle, check, ffi, lib
from ndbridge._dtypes import BY_CODE, DType

if TYPE_CHECKING:
    from ndbridge._compile.trace import Symbol

NULL: Handle = ffi.NULL
Shape = tuple[int, ...]


class TraceError(TypeError):
    """A traced function did something that a compiled program cannot repeat."""


class ArrayHandle:
    """The state of an NDArray. A traced array has a null handle, and a symbol instead."""

    __slots__ = ("__weakref__", "_handle", "_symbol", "_type")
    _handle: Handle
    _symbol: "Symbol"
    _type: tuple[DType, Shape] | None

    def __new__(cls, *_args: object, **_kwargs: object) -> Self:
        raise TypeError("make an NDArray with ndbridge.asarray, zeros, full or the like")

    # Bound now, because the module's names may be gone when the interpreter exits.
    def __del__(self, release: Any = lib.ndb_array_release, null: Handle = NULL) -> None:
        handle, self._handle = self._handle, null
        release(handle)

    def _concrete(self, use: str) -> Handle:
        """The handle, for a `use` that needs the values."""
        if not self._handle:
            raise TraceError(
                f"a traced value has no contents yet, so it cannot be {use}. Choose between "
                "values with ndbridge.where, or pass what decides it as an int or a bool argument"
            )
        return self._handle

    def _describe(self, use: str = "read") -> Any:
        info = ffi.new("ndb_array_info*")
        check(lib.ndb_array_describe(self._concrete(use), info))
        return info

    def _find_type(self) -> tuple[DType, Shape]:
        info = self._describe()
        view = info.view
        self._type = BY_CODE[view.dtype], tuple(view.shape[0 : view.rank])
        return self._type
