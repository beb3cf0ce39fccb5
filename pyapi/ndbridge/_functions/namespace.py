"""All the functions under their public names, for the package and for the layers within it."""

# ruff: noqa: F403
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
from ndbridge._functions.transposed_conv import *
