"""Functions that are made of ops: their helper arrays must follow the operands to the GPU."""

import numpy as np
import pytest

import ndbridge as nd
from gpu.twins import agree, on_gpu
from grad.test_rules import CASES, EVERYWHERE
from ndbridge._core.dispatch import apply_all
from support import whole_numbers
from vectorize.test_batching_rules import OP_CASES

pytestmark = pytest.mark.gpu


# The case left out gives a bare op a list of values, which is on the CPU.
@pytest.mark.parametrize("name", sorted(EVERYWHERE - {"scatter multiply"}))
def test_the_gradient_of_every_op(name):
    function, arrays = CASES[name]

    def total(*inputs):
        values = function(*inputs)
        weights = nd.cos(nd.arange(values.size, device=values.device)) + 2
        return (values.reshape(-1) * weights).sum()

    agree(nd.grad(total, range(len(arrays))), *map(np.asarray, arrays), ulps=1e4)


FUNCTIONS = {
    "gemm": lambda a, b: nd.blas.gemm(2.0, a, b, 0.5, b.copy()),
    "gemv": lambda a, b: nd.blas.gemv(2.0, a, b[0], 0.0, b[1].copy()),
    "ger": lambda a, b: nd.blas.ger(2.0, a[0], b[0], a.copy()),
    "axpy": lambda a, b: (nd.blas.axpy(3.0, a[0], b[0].copy()), nd.blas.nrm2(a[0])),
    "triangles": lambda a, b: (nd.tril(a), nd.triu(b, 1), nd.diag(a[0]), *nd.meshgrid(a[0], b[0])),
    "one_hot": lambda a, b: nd.one_hot(abs(a).astype("int8"), 5),
    "isclose": lambda a, b: nd.isclose(a, b, atol=1.5),
    "batch_norm": lambda a, b: nd.batch_norm(a, b[0], abs(b[1]) + 1, abs(b[2]), abs(b[3]) + 1),
    "complex": lambda a, b: [(z := a + 1j * b) * z, z / (z + 99), nd.exp(z / 9), z @ z, z.sum(0)],
    "special": lambda a, b: [nd.special.gammainc(abs(a) + 1, abs(b)), nd.special.i0e(a)],
    "polynomials": lambda a, b: [nd.polyval(a[0], b), nd.vander(a[0]), nd.kron(a, b)],
    "calculus": lambda a, b: [nd.trapezoid(a, b), *nd.gradient(a), nd.unwrap(a), nd.sinc(a / 4)],
    "edits": lambda a, b: [nd.delete(a, 1, 0), nd.insert(a, 1, b[0], 0), nd.rot90(a)],
    "orders": lambda a, b: [nd.lexsort([a, b]), nd.nanmedian(a, 0), nd.digitize(a, nd.sort(b[0]))],
    "piecewise": lambda a, b: [nd.fmax(a, b), nd.heaviside(a, b), nd.select([a > 0], [b])],
    "choice": lambda a, b: [
        nd.random.Generator(1).choice(a, 3, replace, p)
        for replace in (True, False)
        for p in (None, abs(b[0]) + 1)
    ],
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_other_functions(rng, function):
    agree(function, *whole_numbers(rng, (2, 4, 4), "float64"), ulps=4)


WITHOUT_A_KERNEL = """cholesky inv expm det slogdet lu solve solve_triangular qr qr_r eigh eigvalsh
    svd svdvals eig eigvals fft rfft irfft correlate argpartition cumulative_max cumulative_min"""


@pytest.mark.parametrize("op", WITHOUT_A_KERNEL.split())
def test_an_op_without_a_kernel_is_refused_by_name(rng, op):
    _, attributes, *makers = next(case for case in OP_CASES if case[0] == op)
    with pytest.raises(RuntimeError, match=f"{op} has no GPU kernel"):
        apply_all(op, *(on_gpu(make(rng)[0]) for make in makers), **attributes)
