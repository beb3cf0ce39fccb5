"""Seeded random functions of two matrices, which hold at any size."""

import math
import operator
import random
from typing import NamedTuple

import numpy as np

import ndbridge as nd

BINARY = [operator.add, operator.sub, operator.mul, nd.maximum, nd.hypot]
UNARY = [nd.tanh, nd.relu, nd.floor, nd.sin, lambda x: nd.exp(-abs(x))]
KEYS = np.s_[1:, :-1, ::2, ::-1, 2:5, -3:, 3::-2]


class Matrix(NamedTuple):
    array: nd.NDArray
    axes: tuple  # equal names mean equal lengths


class Builder:
    """Each public method makes a matrix. No choice depends on a length."""

    def __init__(self, seed, inputs):
        self._random = random.Random(seed)
        self._values = inputs

    def _pick(self, *options):
        return self._random.choice(options)

    def _new(self):
        return self._random.random()

    def _partner(self, axes):
        alike = [value.array for value in self._values if value.axes == axes]
        return self._pick(*alike, 0.75)

    def _length(self, x):
        rows, columns = self._pick(x, *self._values).array.shape
        return self._pick(
            rows, rows // 2 + 1, (rows + columns) % 4, math.ceil(columns / 3), abs(rows - columns)
        )

    def elementwise(self, x):
        return self._pick(*UNARY)(self._pick(*BINARY)(x.array, self._partner(x.axes))), x.axes

    def arithmetic(self, x):
        return x.array / (self._length(x) + 1) + self._length(x) * 0.1, x.axes

    def branch(self, x):
        limit = self._pick(0, 1, 5, 12)
        return x.array * 2 if len(x.array) > limit else x.array - 1, x.axes

    def transpose(self, x):
        return x.array.T, x.axes[::-1]

    def reduce(self, x):
        function = self._pick(nd.sum, nd.mean, nd.max, nd.std, nd.median, nd.prod)
        return x.array - function(x.array, axis=self._pick(0, 1, None), keepdims=True), x.axes

    def along(self, x):
        function = self._pick(nd.sort, nd.softmax, nd.cumulative_sum, nd.flip)
        return function(x.array, axis=self._pick(0, 1)), x.axes

    def slice(self, x):
        key = self._pick(*KEYS, np.s_[: self._length(x)], np.s_[self._length(x) :])
        return x.array[key], (self._new(), x.axes[1])

    def pad(self, x):
        return nd.pad(x.array, [(1, self._length(x)), (0, 0)]), (self._new(), x.axes[1])

    def join(self, x):
        return nd.concat([x.array, -x.array[1:]]), (self._new(), x.axes[1])

    def reshape(self, x):
        return x.array.reshape(x.array.shape[::-1]), x.axes[::-1]

    def positions(self, x):
        rows, columns = x.array.shape
        ramp = nd.linspace(0, 1, columns, dtype=x.array.dtype)
        return nd.triu(x.array + ramp) * (nd.arange(rows)[:, None] % 3).astype(ramp.dtype), x.axes

    def roll(self, x):
        return nd.roll(x.array, self._length(x), axis=0), x.axes

    def product(self, x):
        return nd.tanh(x.array @ x.array.T), (x.axes[0], x.axes[0])

    def write(self, x):
        copy = x.array.copy()
        copy[self._pick(*KEYS)] = 0.5
        return copy, x.axes

    def mask(self, x):
        return x.array[x.array.sum(axis=1) > 0], (self._new(), x.axes[1])

    def unique(self, x):
        return nd.unique_values(nd.round(x.array))[:, None], (self._new(), 1)

    def scan(self, x):
        def step(carry, row):
            return nd.tanh(carry + row), carry * row

        first = nd.ones(x.array.shape[1], dtype=x.array.dtype)
        return nd.scan(step, first, x.array, reverse=self._pick(True, False))[1], x.axes

    def halve(self, x):
        finite = nd.nan_to_num(x.array, posinf=0, neginf=0)
        return nd.while_loop(lambda y: abs(y).sum() > 1, lambda y: y / 2, finite), x.axes

    def cond(self, x):
        return nd.cond(x.array.sum() > 0, nd.sin, lambda y: y * len(y), x.array), x.axes

    def gradient(self, x):
        key = self._pick(*KEYS)
        return nd.grad(lambda y: (nd.sort(y[key], axis=0) ** 2).sum() / (len(y) + 1))(
            x.array
        ), x.axes

    def vmap(self, x):
        return nd.vmap(lambda row: row[::-1] * row.sum())(x.array), x.axes

    def draw(self, x):
        noise = nd.random.Generator(self._length(x)).normal(size=x.array.shape, dtype=x.array.dtype)
        return x.array + noise, x.axes


STEPS = [step for name, step in vars(Builder).items() if not name.startswith("_")]


def random_function(seed):
    def function(x, y):
        values = [Matrix(x, ("rows", "columns")), Matrix(y, ("others", 3))]
        builder = Builder(seed, values)
        for _ in range(builder._pick(*range(2, 8))):
            values.append(Matrix(*builder._pick(*STEPS)(builder, builder._pick(*values[-2:]))))
        return values[-1].array, values[-2].array.sum(), values[-3].array

    return function
