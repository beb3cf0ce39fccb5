"""onnx's reference evaluator, with its own formulas wherever that one passes through float32."""

import math
import warnings

import numpy as np
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx.reference.ops import op_lrn, op_resize

erf = np.vectorize(math.erf, otypes=[np.float64])


class Erf(OpRun):
    def _run(self, x):
        return (erf(x),)


class Gelu(OpRun):
    def _run(self, x, approximate):
        if approximate == "tanh":
            return (x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),)
        return (x / 2 * (1 + erf(x / math.sqrt(2))),)


class HardSwish(OpRun):
    def _run(self, x):
        return (x * np.clip(x + 3, 0, 6) / 6,)


class LayerNormalization(OpRun):
    def _run(self, x, scale, bias=0, *, axis, epsilon, stash_type):
        axes = tuple(range(axis % x.ndim, x.ndim))
        mean = x.mean(axes, keepdims=True)
        inverse = 1 / np.sqrt(x.var(axes, keepdims=True) + epsilon)
        return (x - mean) * inverse * scale + bias, mean, inverse


class RMSNormalization(OpRun):
    def _run(self, x, scale, *, axis, epsilon, stash_type):
        axes = tuple(range(axis % x.ndim, x.ndim))
        return (x / np.sqrt((x**2).mean(axes, keepdims=True) + epsilon) * scale,)


class GroupNormalization(OpRun):
    def _run(self, x, scale, bias, *, num_groups, epsilon, stash_type):
        groups = x.reshape(len(x), num_groups, -1)
        y = (groups - groups.mean(2, keepdims=True)) / np.sqrt(
            groups.var(2, keepdims=True) + epsilon
        )
        return (y.reshape(x.shape) * scale[:, None, None] + bias[:, None, None],)


class LRN(op_lrn.LRN):
    def _run(self, x, *, alpha, **settings):
        return super()._run(x, alpha=float(alpha), **settings)


class Resize(op_resize.Resize):
    def _run(self, *inputs, cubic_coeff_a, **settings):
        return super()._run(*inputs, cubic_coeff_a=float(cubic_coeff_a), **settings)


REPLACED = [
    Erf,
    Gelu,
    HardSwish,
    LayerNormalization,
    RMSNormalization,
    GroupNormalization,
    LRN,
    Resize,
]


def float64_outputs(model, inputs):
    names = [value.name for value in model.graph.input]
    with warnings.catch_warnings(action="ignore"):
        evaluator = ReferenceEvaluator(model, new_ops=REPLACED)
        return evaluator.run(None, dict(zip(names, inputs, strict=True)))
