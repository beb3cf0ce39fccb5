"""Matrix products."""
# ruff: noqa: N802

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers.mxnet.operators.axes import moved, rows
from ndbridge.infer._importers.mxnet.operators.table import define


@define("FullyConnected")
def FullyConnected(
    data: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    *,
    num_hidden: int,
    no_bias: bool = False,
    flatten: bool = True,
) -> NDArray:
    x = rows(data) if flatten else data
    if weight.shape != (num_hidden, x.shape[-1]):
        raise ValueError(
            f"its weight has shape {weight.shape}, but {num_hidden} units on an input of shape "
            f"{data.shape} need {(num_hidden, x.shape[-1])}"
        )
    y = x @ weight.T
    return y if no_bias or bias is None else y + bias.reshape(num_hidden)


@define("dot")
def dot(
    lhs: NDArray, rhs: NDArray, *, transpose_a: bool = False, transpose_b: bool = False
) -> NDArray:
    a, b = moved(lhs, 0 if transpose_a else -1, -1), moved(rhs, -1 if transpose_b else 0, 0)
    product = nd.tensordot(a, b, axes=1)
    return product if product.ndim else product.reshape(1)


@define("batch_dot")
def batch_dot(
    lhs: NDArray, rhs: NDArray, *, transpose_a: bool = False, transpose_b: bool = False
) -> NDArray:
    return (lhs.mT if transpose_a else lhs) @ (rhs.mT if transpose_b else rhs)
