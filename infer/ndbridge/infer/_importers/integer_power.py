"""Powers of integers as ONNX and MXNet have them. NumPy refuses a negative exponent."""

import ndbridge as nd
from ndbridge import NDArray


def integer_power(base: NDArray, exponent: NDArray) -> NDArray:
    """In the dtype of the base, rounded towards zero. As when dividing by 0, 0 to the -1 is 0."""
    # Without signs the product wraps to the same bits, and an exponent stays odd or even.
    power = nd.pow(base.astype(nd.uint64), exponent.astype(nd.uint64)).astype(base.dtype)
    return nd.where((exponent < 0) & (nd.abs(base) != 1), 0, power)
