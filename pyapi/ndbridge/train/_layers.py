"""The usual layers. Each learns the size of its input when the model is initialised."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import ndbridge as nd
from ndbridge._control.recurrent import State, lstm_cell, over_steps
from ndbridge._core import Operand, integers
from ndbridge._core.table.internal import mask
from ndbridge.train._arguments import amount, count, in_range
from ndbridge.train._initializers import Initializer, glorot_uniform, he_normal
from ndbridge.train._layer import Layer


def _batch(layer: Layer, x: Operand, least_rank: int, axes: str) -> nd.NDArray:
    array = nd.asarray(x)
    if array.ndim < least_rank:
        raise ValueError(f"{layer._title()} takes shape ({axes}), got {array.shape}")
    return array


def _images(layer: Layer, x: Operand) -> nd.NDArray:
    return _batch(layer, x, 3, "samples, channels, space...")


# One number for all spatial axes, or one for each.
PerAxis: TypeAlias = int | Sequence[int]
# As PerAxis, where an axis may also have a pair: before and after.
Padding: TypeAlias = int | Sequence[int | Sequence[int]]


def _same_padding(size: PerAxis, dilation: PerAxis) -> list[tuple[int, int]]:
    """Before and after each axis. An odd one out goes after."""
    totals = (nd.asarray(integers(size)) - 1) * nd.asarray(integers(dilation))
    return [(total // 2, total - total // 2) for total in totals.tolist()]


class Dense(Layer):
    """`x @ weight.T + bias`, along the last axis."""

    def __init__(
        self, features: int, *, bias: bool = True, init: Initializer = glorot_uniform
    ) -> None:
        self.features, self.has_bias, self.init = count("features", features), bias, init

    def forward(self, x: Operand) -> nd.NDArray:
        x = _batch(self, x, 2, "samples, ..., features")
        y = x @ self.parameter("weight", (self.features, x.shape[-1]), self.init).T
        return y + self.parameter("bias", (self.features,)) if self.has_bias else y


class Conv(Layer):
    """`nd.conv` to so many channels, over any number of spatial axes.

    With `padding="same"`, each length is kept, or divided by the stride and rounded up.
    """

    def __init__(
        self,
        channels: int,
        size: PerAxis,
        *,
        stride: PerAxis = 1,
        padding: Padding | Literal["same"] = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        init: Initializer = he_normal,
    ) -> None:
        self.channels, self.groups = count("channels", channels), count("groups", groups)
        self.size = tuple(count("size", length) for length in integers(size))
        if isinstance(padding, str) and padding != "same":
            raise ValueError(f'padding is numbers or "same", got {padding!r}')
        self.stride, self.padding, self.dilation = stride, padding, dilation
        self.has_bias, self.init = bias, init

    def forward(self, x: Operand) -> nd.NDArray:
        x = _images(self, x)
        if x.shape[1] % self.groups or self.channels % self.groups:
            raise ValueError(
                f"{self._title()} cannot share {x.shape[1]} input and {self.channels} output "
                f"channels among {self.groups} groups"
            )
        size = self.size * (x.ndim - 2) if len(self.size) == 1 else self.size
        shape = self.channels, x.shape[1] // self.groups, *size
        weight = self.parameter("weight", shape, self.init)
        bias = self.parameter("bias", (self.channels,)) if self.has_bias else None
        stride, padding, dilation = self.stride, self.padding, self.dilation
        sides = _same_padding(size, dilation) if isinstance(padding, str) else padding
        return nd.conv(
            x, weight, bias, stride=stride, padding=sides, dilation=dilation, groups=self.groups
        )


class BatchNorm(Layer):
    """Normalises each channel, by the batch in training and by running statistics otherwise.

    `momentum` is the share that a new batch has in those.
    """

    def __init__(self, *, momentum: float = 0.1, eps: float = 1e-5) -> None:
        self.momentum, self.eps = amount("momentum", momentum, most=1), amount("eps", eps)

    def forward(self, x: Operand) -> nd.NDArray:
        x = _batch(self, x, 2, "samples, channels, ...")
        shape = x.shape[1:2]
        weight, bias = self.parameter("weight", shape, 1.0), self.parameter("bias", shape)
        old_mean = self.statistic("running_mean", shape)
        old_variance = self.statistic("running_var", shape, 1.0)
        if not self.training:
            return nd.batch_norm(x, old_mean, old_variance, weight, bias, eps=self.eps)
        axes, values = (0, *range(2, x.ndim)), x.size // x.shape[1]
        if values < 2:
            raise ValueError(
                f"{self._title()} needs two values for each channel to train, but got shape "
                f'{x.shape}; if that is a last batch, use last_batch="discard"'
            )
        x = nd.asarray(x, dtype=nd.result_type(x, weight))  # float64 statistics of float32 data
        mean, variance = x.mean(axes), x.var(axes)
        unbiased, kept = variance * (values / (values - 1)), 1 - self.momentum
        self.update_statistic("running_mean", kept * old_mean + self.momentum * mean)
        self.update_statistic("running_var", kept * old_variance + self.momentum * unbiased)
        return nd.batch_norm(x, mean, variance, weight, bias, eps=self.eps)


@dataclass(eq=False)
class _Pool(Layer):
    size: PerAxis
    _: KW_ONLY
    stride: PerAxis | None = None
    padding: Padding = 0
    dilation: PerAxis = 1
    ceil_mode: bool = False


def _window(pool: _Pool) -> dict[str, Any]:
    return {
        "stride": pool.stride,
        "padding": pool.padding,
        "dilation": pool.dilation,
        "ceil_mode": pool.ceil_mode,
    }


@dataclass(eq=False)
class MaxPool(_Pool):
    """`nd.max_pool`, with its settings."""

    def forward(self, x: Operand) -> nd.NDArray:
        return nd.max_pool(x, self.size, **_window(self))


@dataclass(eq=False, kw_only=True)
class AvgPool(_Pool):
    """`nd.avg_pool`, with its settings."""

    count_padding: bool = True

    def forward(self, x: Operand) -> nd.NDArray:
        return nd.avg_pool(x, self.size, **_window(self), count_padding=self.count_padding)


class GlobalAvgPool(Layer):
    """Each channel's mean, with the shape (samples, channels)."""

    def forward(self, x: Operand) -> nd.NDArray:
        x = _images(self, x)
        return x.mean(range(2, x.ndim))


class Flatten(Layer):
    """Each sample as a vector."""

    def forward(self, x: Operand) -> nd.NDArray:
        x = _batch(self, x, 1, "samples, ...")
        return x.reshape(len(x), math.prod(x.shape[1:]))


class Dropout(Layer):
    """In training, zeroes each value with probability `rate`, and scales the rest to make up."""

    def __init__(self, rate: float = 0.5) -> None:
        self.rate = rate

    @property
    def rate(self) -> float:
        return self._rate

    @rate.setter
    def rate(self, rate: float) -> None:
        self._rate = amount("a dropout rate", rate, below=1)

    def forward(self, x: Operand) -> nd.NDArray:
        x, generator, kept = nd.asarray(x), self.generator, 1 - self._rate
        if generator is None or not self._rate:
            return x
        return mask(generator.bernoulli(kept, x.shape), x * (1 / kept), 0)


class Embedding(Layer):
    """A vector for each integer in `range(tokens)`, along a new last axis."""

    def __init__(self, tokens: int, features: int, *, init: Initializer = glorot_uniform) -> None:
        self.shape, self.init = (count("tokens", tokens), count("features", features)), init

    def forward(self, x: Operand) -> nd.NDArray:
        x = nd.asarray(x)
        if x.dtype.kind not in "iu":
            raise TypeError(f"{self._title()} takes integers, got {x.dtype}")
        weight = self.parameter("weight", self.shape, self.init)
        return nd.take(weight, in_range("tokens", x, len(weight)), 0)


class LSTM(Layer):
    """Takes (samples, steps, inputs) and gives (samples, steps, features), from a state of zeros.

    Given a state of shape (samples, 2, features), which stacks the output and the cell, it starts
    from that and gives the last state too. The gates are in the order input, forget, cell, output.
    """

    def __init__(self, features: int, *, init: Initializer = glorot_uniform) -> None:
        self.features, self.init = count("features", features), init

    def forward(self, x: Operand, state: "Operand | None" = None) -> Any:
        x, features = nd.asarray(x), self.features
        if x.ndim != 3:
            raise ValueError(f"{self._title()} takes shape (samples, steps, inputs), got {x.shape}")
        from_input = self.parameter("weight_ih", (4 * features, int(x.shape[2])), self.init)
        from_output = self.parameter("weight_hh", (4 * features, features), self.init)
        # A forget gate that starts open lets the first gradients reach far back.
        bias = self.parameter("bias", (4 * features,), nd.repeat([0, 1, 0, 0], features))
        shape = len(x), 2, features
        first = nd.zeros(shape, dtype=bias.dtype) if state is None else nd.asarray(state)
        if first.shape != shape:
            raise ValueError(f"{self._title()} needs a state of shape {shape}, got {first.shape}")

        recurrent = from_output.T

        def step(projected: nd.NDArray, now: State) -> State:
            return lstm_cell(nd.split(projected + now[0] @ recurrent, 4, axis=1), now[1])

        inputs = nd.swapaxes(x, 0, 1) @ from_input.T + bias
        outputs, last = over_steps(step, inputs, nd.unstack(first, axis=1))
        result = nd.swapaxes(outputs, 0, 1)
        return result if state is None else (result, nd.stack(last, axis=1))
