"""MXNet's operators in inference, by family. Importing a family enters it in the table."""

from ndbridge.infer._importers.mxnet.operators import (  # noqa: F401
    activations,
    arithmetic,
    boxes,
    convolution,
    creation,
    heads,
    indexing,
    linear,
    normalization,
    pooling,
    recurrent,
    reductions,
    resize,
    shapes,
    unary,
)
from ndbridge.infer._importers.mxnet.operators.table import OPERATORS, Operator

__all__ = ["OPERATORS", "Operator"]
