"""The last layers of a training graph, which in inference give predictions and read no label."""
# ruff: noqa: N802

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers.mxnet.operators.axes import rows
from ndbridge.infer._importers.mxnet.operators.table import define
from ndbridge.infer._importers.mxnet.operators.unary import identity


@define("SoftmaxOutput", "Softmax", ignores_label=True)
def SoftmaxOutput(
    data: NDArray, *, multi_output: bool = False, preserve_shape: bool = False
) -> NDArray:
    if multi_output or preserve_shape or data.ndim == 2:
        return nd.softmax(data, 1 if multi_output else -1)
    return nd.softmax(rows(data)).reshape(data.shape)


@define("LogisticRegressionOutput", ignores_label=True)
def LogisticRegressionOutput(data: NDArray) -> NDArray:
    return nd.sigmoid(data)


define("LinearRegressionOutput", "MAERegressionOutput", "SVMOutput", ignores_label=True)(identity)
define("MakeLoss", "make_loss")(identity)


@define("smooth_l1", keeps_axes=True)
def smooth_l1(data: NDArray, *, scalar: float = 1.0) -> NDArray:
    knee, size = 1 / scalar**2, nd.abs(data)
    return nd.where(size > knee, size - knee / 2, data * data / (2 * knee))
