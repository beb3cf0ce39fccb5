"""Special functions, named as in `scipy.special`."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from ndbridge._core import Operand
from ndbridge._core.table import special as _table
from ndbridge._core.table.internal import signed_logsumexp as _signed_logsumexp
from ndbridge._core.table.special import *
from ndbridge._core.table.special import __all__ as __all__


def logsumexp(  # type: ignore[no-redef]
    a: Operand,
    axis: SupportsIndex | Sequence[SupportsIndex] | None = None,
    b: "Operand | None" = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """`log(sum(b * exp(a)))`, with no overflow or underflow on the way.

    With `return_sign`, a tuple: the logarithm of the sum's size, and the sum's sign.
    """
    return (_signed_logsumexp if return_sign else _table.logsumexp)(a, axis, b, keepdims)
