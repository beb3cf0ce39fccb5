"""NumPy's own functions, given NDArrays: they work on views, and give NumPy's results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core.array import NDArray

# These read no values, so they can take a traced array too.
_TYPE_QUERIES = {np.ndim, np.result_type, np.shape, np.size}


def _as_views(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_as_views, value))
    return np.asarray(value) if isinstance(value, NDArray) else value


def run(function: Any, types: Sequence[type], args: Any, options: dict[str, Any]) -> Any:
    if function not in _TYPE_QUERIES:
        args, options = _as_views(args), {name: _as_views(each) for name, each in options.items()}
    # An array's own method calls the function without asking the arguments again.
    others = tuple(kind for kind in types if kind is not NDArray)
    return np.empty(0).__array_function__(function, others, args, options)
