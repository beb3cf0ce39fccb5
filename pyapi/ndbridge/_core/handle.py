"""What an array is underneath: a native handle, or a value in a trace."""

from pickle import PickleBuffer
from typing import TYPE_CHECKING, Any, Literal, Self, SupportsIndex, cast

from ndbridge._core._owner import Owner
from ndbridge._core.abi import Handle, check, ffi, lib
from ndbridge._core.devices import NAMES
from ndbridge._core.dtypes import BY_CODE, DType

if TYPE_CHECKING:
    from ndbridge._core.array import NDArray
    from ndbridge._trace.tracer import Symbol

NULL: Handle = ffi.NULL
Shape = tuple[int, ...]


class TraceError(TypeError):
    """A traced function did something that a program cannot repeat, or a gradient follow."""


class ArrayHandle(Owner):
    """The state of an NDArray. A traced array has a null handle, and a symbol instead."""

    __slots__ = ("__weakref__", "_symbol", "_target", "_type")
    _release = lib.ndb_array_release
    _symbol: "Symbol"
    _type: tuple[DType, Shape, str] | None  # the dtype, the shape and the device
    _target: Literal["always", "if shared"]  # see `_is_scalar`

    def __new__(cls, *_args: object, **_kwargs: object) -> Self:
        raise TypeError("make an NDArray with ndbridge.asarray, zeros, full or the like")

    def _concrete(self, use: str) -> Handle:
        """The handle, for a `use` that needs the values."""
        if not self._handle:
            raise self._symbol.trace.unreadable(use)
        return self._handle

    def _is_scalar(self) -> bool:
        """Whether `+=` gives a new value, as it does for NumPy's scalars.

        That is so for a result without axes. One that was made as an array, or that is a view of a
        living array, is a target for writes.
        """
        if (self._type or self._find_type())[1]:
            return False
        target = getattr(self, "_target", None)
        if target != "if shared":
            return target is None
        if self._handle:
            return not self._describe().shared
        return not self._symbol.memory.is_input and len(self._symbol.memory.holders) == 1

    def _as_target(self) -> Self:
        self._target = "always"
        return self

    def _undifferentiated(self) -> "NDArray":
        """The value beneath every `grad` that follows this array. It must not be written to."""
        array = cast("NDArray", self)
        while not array._handle and array._symbol.trace.evaluates:
            array = cast("NDArray", array._symbol.node.value)
        return array

    def _describe(self, use: str = "read") -> Any:
        """Hold the result while its `view` is in use, which does not keep it alive."""
        info = ffi.new("ndb_array_info*")
        check(lib.ndb_array_describe(self._concrete(use), info))
        return info

    def _find_type(self) -> tuple[DType, Shape, str]:
        info = self._describe()
        view = info.view
        self._type = BY_CODE[view.dtype], tuple(view.shape[0 : view.rank]), NAMES[info.device]
        return self._type

    # ---- Exchange. The modules that do the work need the array class, so they are imported late.

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule over this array's memory, for another library's `from_dlpack`."""
        from ndbridge._interop import dlpack

        return dlpack.export(cast("NDArray", self), stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        """The device's type and number, as DLPack counts them."""
        from ndbridge._interop import dlpack

        return dlpack.location_of(cast("NDArray", self).device)

    def __copy__(self) -> "NDArray":
        return cast("NDArray", self).copy()

    def __deepcopy__(self, _memo: dict[int, Any]) -> "NDArray":
        return self.__copy__()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        from ndbridge._io.elements import decode, element_bytes

        array = cast("NDArray", self)
        elements = element_bytes(array, "pickled")
        # From protocol 5 on, pickle reads the array's own memory.
        data = PickleBuffer(elements) if int(protocol) >= 5 else bytes(elements)
        return decode, (array.dtype.str, array.shape, data)
