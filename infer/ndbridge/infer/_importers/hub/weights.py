"""A checkpoint's arrays, handed out as layers."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import ndbridge as nd
from ndbridge._compile.interface import foldable
from ndbridge.infer._model.network import widest_float
from ndbridge.typing import DType

Layer: TypeAlias = Callable[[nd.NDArray], nd.NDArray]
# From an axis's length, the window's span and the stride to the padding before and after.
Padding: TypeAlias = Callable[[int, int, int], tuple[int, int]]


def half_window(length: int, span: int, stride: int) -> tuple[int, int]:
    return span // 2, span // 2


def like(x: nd.NDArray, *weights: nd.NDArray) -> list[nd.NDArray]:
    """The weights in the dtype of `x`."""
    return [nd.asarray(weight, dtype=x.dtype) for weight in weights]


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
        if dtype.kind != "f":
            raise ValueError(
                f"{name!r} of {self._model!r} is {dtype}; quantised weights are not supported"
            )
        self._unused.discard(name)
        return self._arrays[name]

    def check_all_used(self) -> None:
        """A layer that was left out would silently give wrong answers."""
        if self._unused:
            raise ValueError(
                f"{self._model!r} has weights that its architecture does not use, such as "
                f"{min(self._unused)!r}"
            )

    def conv(
        self,
        name: str,
        stride: int | Sequence[int] = 1,
        *,
        dilation: int = 1,
        grouped: bool = False,
        padding: Padding = half_window,
    ) -> Layer:
        kernel = self[f"{name}.weight"]
        biases = [self[f"{name}.bias"]] if f"{name}.bias" in self else []

        def run(x: nd.NDArray) -> nd.NDArray:
            strides = [stride] * 2 if isinstance(stride, int) else stride
            spans = [(length - 1) * dilation + 1 for length in kernel.shape[2:]]
            return nd.conv(
                x,
                *like(x, kernel, *biases),
                stride=stride,
                padding=list(map(padding, x.shape[2:], spans, strides)),
                dilation=dilation,
                groups=max(int(x.shape[1]) // kernel.shape[1], 1) if grouped else 1,
            )

        return run

    def batch_norm(self, name: str, eps: float = 1e-5) -> Layer:
        parts = [
            self[f"{name}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        ]
        return lambda x: foldable(nd.batch_norm(x, *like(x, *parts), eps=eps))

    def conv_norm(
        self, conv: str, norm: str, stride: int = 1, *, dilation: int = 1, grouped: bool = False
    ) -> Layer:
        return sequence(
            self.conv(conv, stride, dilation=dilation, grouped=grouped), self.batch_norm(norm)
        )

    def layer_norm(self, name: str, eps: float = 1e-5) -> Layer:
        parts = self[f"{name}.weight"], self[f"{name}.bias"]
        return lambda x: nd.layer_norm(x, *like(x, *parts), eps=eps)

    def linear(self, name: str, *, bias: bool = True) -> Layer:
        """It may be stored as a 1 x 1 convolution."""
        weight = self[f"{name}.weight"]
        shifts = [self[f"{name}.bias"]] if bias else []

        def run(x: nd.NDArray) -> nd.NDArray:
            matrix, *shift = like(x, weight, *shifts)
            product = x @ matrix.reshape(len(matrix), -1).T
            return product + shift[0] if shift else product

        return run
