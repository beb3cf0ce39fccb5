"""ONNX's operators. Importing a family enters its functions in the table."""

from ndbridge.infer._importers.onnx.operators import (  # noqa: F401
    activations,
    boxes,
    control,
    convolution,
    creation,
    elementwise,
    indexing,
    linear,
    loops,
    normalization,
    pooling,
    recurrent,
    reductions,
    resize,
    shapes,
)
from ndbridge.infer._importers.onnx.operators.table import Operator, find_operator

__all__ = ["Operator", "find_operator"]
