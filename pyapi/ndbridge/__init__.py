"""One numeric engine for Python and the JVM, with float32 and float64 as equals."""

from ndbridge import _released as _released
from ndbridge._core import operators as _operators  # noqa: F401
from ndbridge._functions import methods as _methods  # noqa: F401
from ndbridge._interop import protocols as _protocols  # noqa: F401

# isort: split
# Those gave NDArray its methods.
from ndbridge import blas as blas
from ndbridge import fft as fft
from ndbridge import linalg as linalg
from ndbridge import random as random
from ndbridge import special as special
from ndbridge import typing as typing
from ndbridge._compile.cache import TraceWarning as TraceWarning
from ndbridge._compile.compiled import compile as compile
from ndbridge._control.functions import *
from ndbridge._core.array import NDArray as NDArray
from ndbridge._core.data_desc import DataDesc as DataDesc
from ndbridge._core.devices import *
from ndbridge._core.primitives import *
from ndbridge._core.publishing import publish as _publish
from ndbridge._core.recording import TraceError as TraceError
from ndbridge._core.runtime import *
from ndbridge._functions.namespace import *
from ndbridge._grad.functions import *
from ndbridge._interop.array_api import *
from ndbridge._interop.dlpack import *
from ndbridge._io.files import *
from ndbridge._vectorize.jacobian import *
from ndbridge._vectorize.vmap import *

__version__ = "0.1.0"

_publish(globals())
