"""One numeric engine for Python and the JVM, with float32 and float64 as equals."""

# First: the modules that hold its methods and the array class import each other.
from ndbridge._core.array import NDArray as NDArray

# isort: split
from ndbridge import blas as blas
from ndbridge import linalg as linalg
from ndbridge import random as random
from ndbridge._compile.cache import TraceWarning as TraceWarning
from ndbridge._compile.compiled import compile as compile
from ndbridge._core.c_library import *
from ndbridge._core.data_desc import DataDesc as DataDesc
from ndbridge._core.devices import *
from ndbridge._core.handle import TraceError as TraceError
from ndbridge._core.primitives import *
from ndbridge._core.runtime import *
from ndbridge._functions.aliases import *
from ndbridge._functions.boxes import *
from ndbridge._functions.comparison import *
from ndbridge._functions.contraction import *
from ndbridge._functions.counting import *
from ndbridge._functions.creation import *
from ndbridge._functions.diagonals import *
from ndbridge._functions.elementwise import *
from ndbridge._functions.formulas import *
from ndbridge._functions.grids import *
from ndbridge._functions.indexing import *
from ndbridge._functions.joining import *
from ndbridge._functions.manipulation import *
from ndbridge._functions.nan_reductions import *
from ndbridge._functions.nn import *
from ndbridge._functions.products import *
from ndbridge._functions.reductions import *
from ndbridge._functions.repetition import *
from ndbridge._functions.sets import *
from ndbridge._functions.sorting import *
from ndbridge._functions.statistics import *
from ndbridge._grad.functions import *
from ndbridge._interop.array_api import *
from ndbridge._interop.dlpack import *
from ndbridge._io.files import *

__version__ = "0.1.0"
