"""A checkpoint's arrays, handed out as layers."""

from collections.abc import Callable
from typing import TypeAlias

import ndbridge as nd
from ndbridge._dtypes import DType, is_float
from ndbridge.infer._network import widest_float

Layer: TypeAlias = Callable[[nd.NDArray], nd.NDArray]


def sequence(*layers: Layer) -> Layer:
    def run(x: nd.NDArray) -> nd.NDArray:
        for layer in layers:
            x = layer(x)
        return x

    return run


class Weights:
    """Each layer computes in the dtype of its input, from the original weights."""

    def __init__(self, model: str, arrays: dict[str, nd.NDArray]) -> None:
        self._model = model
        self._arrays = arrays
        self._unused = {name for name in arrays if not name.endswith("num_batches_tracked")}
        self.dtype: DType = widest_float([array.dtype for array in arrays.values()])

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> nd.NDArray:
        if name not in self._arrays:
            raise ValueError(f"the weights of {self._model!r} lack {name!r}")
        dtype = self._arrays[name].dtype
        if not is_float(dtype):
            raise ValueError(
                f"{name!r} of {self._model!r} is {dtype}; quantised weights are not supported"
            )
        self._unused.discard(name)
        return self._arrays[name]

    def check_all_used(self) -> None:
        """A layer that was left out would give wrong answers without a word."""
        if self._unused:
            raise ValueError(
                f"{self._model!r} has weights that its architecture does not use, such as "
                f"{min(self._unused)!r}"
            )

    def conv_norm(self, conv: str, norm: str, stride: int = 1, *, grouped: bool = False) -> Layer:
        """A convolution padded by half its window, then a batch norm."""
        kernel = self[f"{conv}.weight"]
        statistics = [
            self[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        ]

        def run(x: nd.NDArray) -> nd.NDArray:
            weight, mean, variance, gain, bias = (
                nd.asarray(each, dtype=x.dtype) for each in (kernel, *statistics)
            )
            padding = [length // 2 for length in weight.shape[2:]]
            groups = max(x.shape[1] // weight.shape[1], 1) if grouped else 1
            y = nd.conv(x, weight, stride=stride, padding=padding, groups=groups)
            return nd.batch_norm(y, mean, variance, gain, bias)

        return run

    def linear(self, name: str) -> Layer:
        weight, bias = self[f"{name}.weight"], self[f"{name}.bias"]
        return lambda x: x @ nd.asarray(weight, dtype=x.dtype).T + nd.asarray(bias, dtype=x.dtype)
