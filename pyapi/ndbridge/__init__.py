"""One numeric engine for Python and the JVM, with float32 and float64 as equals."""

# First: the modules that hold its methods and the array class import each other.
from ndbridge._array import NDArray as NDArray

# isort: split
from ndbridge import blas as blas
from ndbridge import linalg as linalg
from ndbridge import random as random
from ndbridge._boxes import *
from ndbridge._c_library import *
from ndbridge._closeness import *
from ndbridge._compile.cache import TraceWarning as TraceWarning
from ndbridge._compile.compiled import compile as compile
from ndbridge._counting import *
from ndbridge._creation import *
from ndbridge._data_desc import DataDesc as DataDesc
from ndbridge._devices import *
from ndbridge._diagonals import *
from ndbridge._dlpack import *
from ndbridge._einsum import *
from ndbridge._elementwise import *
from ndbridge._files import *
from ndbridge._formulas import *
from ndbridge._grad.functions import *
from ndbridge._grids import *
from ndbridge._handle import TraceError as TraceError
from ndbridge._indexing import *
from ndbridge._joining import *
from ndbridge._linear import *
from ndbridge._manipulation import *
from ndbridge._namespace import *
from ndbridge._network import *
from ndbridge._primitives import *
from ndbridge._reductions import *
from ndbridge._repetition import *
from ndbridge._runtime import *
from ndbridge._sets import *
from ndbridge._skipping_nan import *
from ndbridge._sorting import *
from ndbridge._spellings import *
from ndbridge._statistics import *

__version__ = "0.1.0"
