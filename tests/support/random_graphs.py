"""Seeded random functions of arrays. One seed makes the same calls, traced or not."""

import operator
import random

import numpy as np

import ndbridge as nd

BINARY = [operator.add, operator.sub, operator.mul, nd.maximum, nd.minimum]
UNARY = [nd.relu, nd.negative, nd.ceil, lambda x: nd.sqrt(abs(x)), lambda x: nd.exp(-abs(x))]


class Builder:
    """Each public method makes a new value out of `x`, earlier values and constants."""

    def __init__(self, seed, inputs):
        self._random = random.Random(seed)
        self._rng = np.random.default_rng(seed)
        self._values = list(inputs)

    def _constant(self, shape, dtype):
        return nd.asarray(np.asarray(self._rng.standard_normal(shape), dtype))

    def _partner(self, x):
        """Something that broadcasts to `x`."""
        alike = [value for value in self._values if value.shape == x.shape[x.ndim - value.ndim :]]
        shape = [self._random.choice([1, length]) for length in x.shape]
        others = [0.3, 2, nd.Float32(0.1), self._constant(shape, x.dtype)]
        return self._random.choice([*alike[-4:], *others])

    def _key(self, x):
        return tuple(
            self._random.choice(
                [np.s_[:], np.s_[:], np.s_[::-1], np.s_[1:], np.s_[::2], np.s_[:-1]]
            )
            for _ in x.shape
        )

    def _epilogue(self, y):
        for _ in range(self._random.randrange(4)):
            y = operator.add(*self._random.sample([y, self._partner(y)], 2))
        return nd.relu(y) if self._random.random() < 0.5 else y

    def chain(self, x):
        for _ in range(self._random.choice([1, 2, 3, 5, 30])):
            x = self._random.choice(BINARY)(*self._random.sample([x, self._partner(x)], 2))
            x = self._random.choice(UNARY)(x) if self._random.random() < 0.5 else x
        return x

    def choice(self, x):
        return nd.where(x > self._partner(x), x, self._partner(x))

    def cast(self, x):
        whole = (x * 9).astype(self._random.choice(["int8", "int64", "bool"]))
        return (whole % 5 + x).astype(self._random.choice(["float32", "float64"]))

    def permute(self, x):
        return nd.permute_dims(x, self._random.sample(range(x.ndim), x.ndim))

    def slice(self, x):
        return x[(*self._key(x), ...)]

    def reshape(self, x):
        return x.reshape(self._random.choice([x.shape[::-1], (x.size,), (1, *x.shape)]))

    def broadcast(self, x):
        return nd.broadcast_to(x, (2, *x.shape)) if x.size < 2000 else x

    def concat(self, x):
        return nd.concat([x, -x[..., 1:]], axis=-1) if x.ndim and x.size < 2000 else x

    def write(self, x):
        copy = x.copy()
        copy *= 0.5
        key = (*self._key(x), ...)
        copy[key] = self._partner(x[key])
        return copy

    def total(self, x):
        axes = self._random.sample(range(x.ndim), min(x.ndim, 1))
        function = self._random.choice([nd.sum, nd.max]) if x.size else nd.sum
        return function(x, axes, keepdims=self._random.random() < 0.5)

    def softmax(self, x):
        return nd.softmax(x, self._random.randrange(x.ndim)) if x.ndim else x

    def matmul(self, x):
        if x.ndim < 2 or x.size > 20_000:
            return x
        right = self._constant((x.shape[-1], self._random.choice([1, 3, 18])), x.dtype)
        square = x.shape[-2] < 50 and self._random.random() < 0.3
        return self._epilogue(x @ (x.mT if square else right))

    def conv(self, x):
        if not 3 <= x.ndim <= 5 or 0 in x.shape[1:] or x.size > 5000:
            return x
        groups = self._random.choice([1, x.shape[1]])
        outputs = x.shape[1] * self._random.choice([1, 2])
        size = self._random.choice([1, 3])
        weight = self._constant((outputs, x.shape[1] // groups, *[size] * (x.ndim - 2)), x.dtype)
        bias = self._random.choice([None, self._constant(outputs, x.dtype)])
        return self._epilogue(nd.conv(x, weight, bias, padding=size // 2, groups=groups))

    def pool(self, x):
        pool = self._random.choice([nd.max_pool, nd.avg_pool])
        return pool(x, 3, stride=2, padding=1) if 3 <= x.ndim <= 5 and x.size else x


STEPS = [step for name, step in vars(Builder).items() if not name.startswith("_")]


def random_function(seed):
    """Its outputs may repeat, be inputs or constants, and leave other values dead."""

    def function(*inputs):
        builder = Builder(seed, inputs)
        choose, values = builder._random, builder._values
        for _ in range(choose.randrange(1, 14)):
            source = choose.choice(values[-2:] if choose.random() < 0.7 else values)
            values.append(choose.choice(STEPS)(builder, source))
        values.insert(0, builder._constant(3, "float32"))
        return [values[-1], *choose.choices(values, k=choose.randrange(4))]

    return function
