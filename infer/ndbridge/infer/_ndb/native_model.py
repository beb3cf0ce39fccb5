"""A model loaded in one dtype. Java loads the same entries into the same native code."""

from collections.abc import Callable, Sequence
from typing import Any

import ndbridge as nd
from ndbridge._core.abi import check, checked, ffi, lib, text
from ndbridge._core.array import filled_by, result_of, run_native
from ndbridge._core.devices import device_code
from ndbridge._core.dtypes import BY_CODE, CODES
from ndbridge.typing import DType, Shape

# Gives an entry by name.
Reader = Callable[[str], bytes | nd.NDArray]


def _described(port: Any) -> nd.DataDesc:
    shape = [None if length < 0 else length for length in port.type.shape[0 : port.type.rank]]
    return nd.DataDesc(text(port.name), shape, BY_CODE[port.type.dtype], text(port.layout) or None)


class NativeModel:
    has_effects = False  # the function that it was traced from does more than give results

    def __init__(
        self, read: Reader, dtype: DType, winograd: bool = False, device: str = "cpu"
    ) -> None:
        self._handle = ffi.gc(checked(lib.ndb_model_begin(CODES[dtype])), lib.ndb_model_release)
        check(lib.ndb_model_set_device(self._handle, device_code(device)))
        if winograd:
            check(lib.ndb_model_allow_winograd(self._handle))
        while name := text(checked(lib.ndb_model_wanted(self._handle))):
            entry = read(name)
            if isinstance(entry, bytes):
                check(lib.ndb_model_supply(self._handle, entry, len(entry)))
            else:
                check(lib.ndb_model_supply_array(self._handle, entry._handle))

        info = ffi.new("ndb_model_info*")
        check(lib.ndb_model_describe(self._handle, info))
        self.dtype = BY_CODE[info.dtype]
        self.inputs = [_described(info.inputs[at]) for at in range(info.input_count)]
        self.outputs = [_described(info.outputs[at]) for at in range(info.output_count)]
        self.labels = [text(info.labels[at]) for at in range(info.label_count)]
        self.boxes = text(info.boxes)

    def dtype_for(self, inputs: Sequence[nd.NDArray]) -> DType:
        """Its own, unless these inputs need float64."""
        handles, code = [array._handle for array in inputs], ffi.new("ndb_dtype*")
        check(lib.ndb_model_dtype_for(self._handle, handles, len(handles), code))
        return BY_CODE[code[0]]

    def check_classifier(self) -> None:
        check(lib.ndb_model_check_classifier(self._handle))

    def run(self, inputs: Sequence[nd.NDArray]) -> list[nd.NDArray]:
        return run_native(lib.ndb_model_run, self._handle, inputs, len(self.outputs))

    def split(self, shapes: Sequence[Shape]) -> list[int]:
        """The number of samples in each part of a run on inputs of these shapes."""
        arrays = [nd.broadcast_to(False, shape) for shape in shapes]
        handles = [array._handle for array in arrays]
        return list(result_of(lib.ndb_model_split, self._handle, handles, len(handles)).tolist())

    def has_independent_rows(self, shapes: Sequence[Shape]) -> bool:
        """Whether each row of such inputs is proved to get what it would alone."""
        arrays, proved = [nd.broadcast_to(False, shape) for shape in shapes], ffi.new("bool*")
        handles = [array._handle for array in arrays]
        check(lib.ndb_model_has_independent_rows(self._handle, handles, len(handles), proved))
        return bool(proved[0])

    def run_image(self, pixels: nd.NDArray) -> list[nd.NDArray]:
        run, handle, count = lib.ndb_model_run_image, pixels._concrete("resized"), len(self.outputs)
        return filled_by(lambda outputs: run(self._handle, handle, outputs, count), count)

    def detect(self, image: nd.NDArray, threshold: float, *, prepared: bool) -> nd.NDArray:
        """A row for each object: its class, its score and the four sides of its box."""
        handle = image._concrete("searched for objects")
        return result_of(lib.ndb_model_detect, self._handle, handle, prepared, threshold)

    def classify(self, batch: nd.NDArray, top_k: int) -> list[nd.NDArray]:
        """Indices and probabilities, each of shape (samples, top_k or fewer)."""
        run, handle = lib.ndb_model_classify, batch._concrete("classified")
        return filled_by(lambda pair: run(self._handle, handle, top_k, pair, pair + 1), 2)
