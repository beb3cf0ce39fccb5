"""Every name of the standard is there, and every public name is tested."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

import ndbridge as nd
from support import ROOT

# The main namespace of the array API standard, 2024.12.
STANDARD = """
__array_api_version__ __array_namespace_info__ abs acos acosh add all any arange argmax argmin
argsort asarray asin asinh astype atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift
bitwise_or bitwise_right_shift bitwise_xor bool broadcast_arrays broadcast_to can_cast ceil clip
complex128 complex64
concat conj copysign cos cosh count_nonzero cumulative_prod cumulative_sum diff divide e empty
empty_like equal exp expand_dims expm1 eye finfo flip float32 float64 floor floor_divide from_dlpack
full full_like greater greater_equal hypot iinfo imag inf int16 int32 int64 int8 isdtype isfinite
isinf isnan less less_equal linspace log log10 log1p log2 logaddexp logical_and logical_not
logical_or logical_xor matmul matrix_transpose max maximum mean meshgrid min minimum moveaxis
multiply nan negative newaxis nextafter nonzero not_equal ones ones_like permute_dims pi positive
pow prod real reciprocal remainder repeat reshape result_type roll round searchsorted sign signbit
sin sinh sort sqrt square squeeze stack std subtract sum take take_along_axis tan tanh tensordot
tile tril triu trunc uint16 uint32 uint64 uint8 unique_all unique_counts unique_inverse
unique_values unstack var vecdot where zeros zeros_like
"""
# Its two extensions.
STANDARD_LINALG = """
cholesky cross det diagonal eigh eigvalsh inv matmul matrix_norm matrix_power matrix_rank
matrix_transpose outer pinv qr slogdet solve svd svdvals tensordot trace vecdot vector_norm
"""
STANDARD_FFT = """
fft fftfreq fftn fftshift hfft ifft ifftn ifftshift ihfft irfft irfftn rfft rfftfreq rfftn
"""
MODULES = ["linalg", "blas", "fft", "special"]
STANDARD_MEMBERS = """
T __abs__ __add__ __and__ __array_namespace__ __bool__ __complex__ __dlpack__ __dlpack_device__
__eq__ __float__ __floordiv__ __ge__ __getitem__ __gt__ __index__ __int__ __invert__ __le__
__lshift__ __lt__ __matmul__ __mod__ __mul__ __ne__ __neg__ __or__ __pos__ __pow__ __rshift__
__setitem__ __sub__ __truediv__ __xor__ device dtype mT ndim shape size to_device
"""


def public_names(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


@pytest.mark.parametrize(
    ("owner", "names"),
    [
        (nd, STANDARD),
        (nd.linalg, STANDARD_LINALG),
        (nd.fft, STANDARD_FFT),
        (nd.NDArray, STANDARD_MEMBERS),
    ],
    ids=["ndbridge", "linalg", "fft", "NDArray"],
)
def test_the_standard_is_complete(owner, names):
    assert set(names.split()) - set(dir(owner)) == set()


@pytest.fixture(scope="module")
def uses():
    """The other tests' names, by what they are taken from: "nd", a module or "array"."""
    found, known = defaultdict(set), public_names(nd) | public_names(nd.NDArray)
    owners = {"nd": "nd", "xp": "nd", "np": "numpy"} | {name: name for name in MODULES}
    lists = {name: set(getattr(nd, name).__all__) for name in ("fft", "special")}
    for path in set((ROOT / "tests").rglob("*.py")) - {Path(__file__)}:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):  # for getattr
                words = set(node.value.split())
                for module, names in lists.items():
                    found[module] |= words if words <= names else set()
            match node:
                case ast.Attribute(ast.Attribute(ast.Name("np" | "scipy"))):
                    pass
                case ast.Attribute(ast.Name(owner) | ast.Attribute(attr=owner), name):
                    found[owners.get(owner, "array")].add(name)
                case ast.Attribute(attr=name):
                    found["array"].add(name)
                case ast.ImportFrom("ndbridge" | "ndbridge.infer", aliases):
                    found["nd"] |= {alias.name for alias in aliases}
                case ast.Constant(str(text)) if text.partition(".")[0] in MODULES:
                    for owner, name in re.findall(r"(\w+)\.(\w+)", text):
                        found[owner].add(name)
                case ast.Constant(str(text)) if set(text.split()) <= known:  # for getattr
                    found["nd"] |= set(text.split())
                    found["array"] |= set(text.split())
                case ast.Constant(str(text)):  # a program for another interpreter
                    found["nd"] |= set(re.findall(r"\b(?:nd|xp)\.(\w+)\(", text))
    return found


@pytest.mark.parametrize(
    ("owner", "names"),
    [
        ("nd", public_names(nd) - {"infer", "train", "jvm"}),
        *((name, getattr(nd, name).__all__) for name in MODULES),
        ("array", public_names(nd.NDArray)),
    ],
)
def test_some_test_uses_every_public_name(uses, owner, names):
    assert sorted(set(names) - uses[owner]) == []
