import itertools

import numpy as np
import pytest

import ndbridge as nd
from support import (
    FLOATS,
    INTEGERS,
    LAYOUTS,
    assert_close,
    assert_same,
    assert_same_bits,
    laid_out,
    random_values,
    whole_numbers,
)

pytestmark = pytest.mark.every_isa

# Rows, terms and columns.
PATHS = {
    "small, read in place": (20, 9, 64),
    "few rows, read in place": (5, 300, 150),
    "packed block by block": (30, 300, 150),
    "packed once for several chunks": (130, 70, 150),
    "weights larger than the cache": (450, 520, 200),
    "one block of terms exactly": (7, 256, 33),
    "one term past a block": (7, 257, 33),
    "many terms, shared among threads": (9, 9000, 21),
    "many terms, and results to share": (200, 1100, 70),
    "a few columns": (90, 300, 3),
    "a dozen rows": (13, 600, 300),
    "columns a page apart": (512, 40, 20),
    "one term": (70, 1, 70),
    "one row": (1, 700, 90),
    "one column": (90, 700, 1),
    "one result": (1, 1000, 1),
}


def exact_product(a, b):
    """Of whole numbers. Adding zero gives a zero sum the sign that starting from zero does."""
    return np.matmul(a, b) + 0


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_size_of_edge_tile(rng, dtype):
    a, b = whole_numbers(rng, (13, 5), dtype), whole_numbers(rng, (5, 70), dtype)
    for rows, columns in itertools.product(range(1, 14), range(1, 71)):
        left, right = a[:rows], b[:, :columns]
        assert_same(nd.matmul(left, right), exact_product(left, right))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("rows", "terms", "columns"), PATHS.values(), ids=PATHS)
def test_every_path_gives_the_same_accurate_bits(rng, rows, terms, columns, dtype):
    a, b = whole_numbers(rng, (rows, terms), dtype), whole_numbers(rng, (terms, columns), dtype)
    assert_same(nd.matmul(a, b), exact_product(a, b))

    a, b = random_values(rng, a.shape, dtype), random_values(rng, b.shape, dtype)
    product = nd.matmul(a, b)
    expected = (a[:8].astype(np.longdouble) @ b.astype(np.longdouble)).astype(dtype)
    assert_close(product[:8], expected, ulps=2, scale=(abs(a) @ abs(b)).max())
    for layout in LAYOUTS:
        assert_same_bits(laid_out(a, layout) @ b, product)
        assert_same_bits(a @ laid_out(b, layout), product)
    assert_same_bits(nd.matmul(a[-1], b), product[-1])
    assert_same_bits(nd.matmul(a, b[:, -1:]), product[:, -1:])
    assert_same_bits(nd.compile(lambda x: x @ b)(a), product)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_matrix_by_a_vector_at_every_edge(rng, dtype):
    a, v = whole_numbers(rng, (19, 35), dtype), whole_numbers(rng, (35,), dtype)
    for rows, terms, order in itertools.product(range(1, 20), range(1, 36), "CF"):
        left = np.array(a[:rows, :terms], order=order)
        assert_same(nd.matmul(left, v[:terms]), exact_product(left, v[:terms]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("rows", "terms"), [(3, 5), (700, 70), (21, 4097), (4200, 600), (2, 9000)])
def test_a_row_by_a_vector_has_the_same_accurate_bits_anywhere(rng, rows, terms, dtype):
    a, v = random_values(rng, (rows, terms), dtype), random_values(rng, (terms,), dtype)
    product = nd.matmul(a, v)
    expected = (a.astype(np.longdouble) @ v.astype(np.longdouble)).astype(dtype)
    assert_close(product, expected, ulps=2, scale=(abs(a) @ abs(v)).max())
    for layout in LAYOUTS:
        assert_same_bits(laid_out(a, layout) @ laid_out(v, layout), product)
    assert_same_bits(nd.matmul(a[-1:], v), product[-1:])
    fused = nd.compile(lambda x: nd.maximum(x @ v + 0.5, 0))
    assert_same_bits(fused(a), nd.maximum(product + 0.5, 0))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("terms", [16, 17, 4097])
def test_a_product_with_a_vector_underflows_alike_in_every_layout(terms, dtype):
    tiny = np.finfo(dtype).tiny
    a, v = np.full((5, terms), -tiny, dtype), np.full(terms, tiny, dtype)
    for layout in LAYOUTS:
        assert_same_bits(laid_out(a, layout) @ v, np.zeros(5, dtype))


@pytest.mark.parametrize("dtype", [*FLOATS, "int32"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3,), (3,)),
        ((4,), (2, 4, 5)),
        ((2, 5, 4), (4,)),
        ((3, 7, 4), (4, 19)),
        ((7, 4), (3, 4, 19)),
        ((2, 1, 7, 4), (3, 4, 5)),
        ((2, 3, 7, 4), (2, 3, 4, 1)),
        ((2, 2, 60, 130), (2, 1, 130, 70)),
        ((900, 2, 3), (900, 3, 2)),
        ((0, 3), (3, 2)),
        ((2, 0), (0, 3)),
        ((0, 2, 3), (3, 4)),
    ],
    ids=str,
)
def test_vectors_stacks_and_empty_matrices(rng, left, right, dtype):
    a, b = whole_numbers(rng, left, dtype), whole_numbers(rng, right, dtype)
    for layout in LAYOUTS:
        assert_same(laid_out(a, layout) @ laid_out(b, layout), exact_product(a, b))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("size", [(3, 3, 3), (1, 30, 1), (5, 4, 19), (2, 9, 70)], ids=str)
def test_small_matrices_have_the_bits_of_large_ones(rng, size, dtype):
    rows, terms, columns = size
    a, b = random_values(rng, (3, 200, terms), dtype), random_values(rng, (3, terms, 200), dtype)
    large = np.asarray(nd.matmul(a, b))[:, :rows, :columns]
    a, b, bias = a[:, :rows], b[..., :columns], b[0, 0, :columns].copy()
    for left, right in itertools.product(LAYOUTS, repeat=2):
        assert_same_bits(laid_out(a, left) @ laid_out(b, right), large)
    weights = nd.asarray(b[0].copy())
    layer = nd.compile(lambda x: nd.maximum(x @ weights + bias, 0))
    assert_same_bits(layer(a[0]), nd.maximum(large[0] + bias, 0))


@pytest.mark.parametrize("dtype", FLOATS)
def test_stacks_of_tiny_matrices_have_the_bits_of_each_alone(rng, dtype):
    for rows, terms, columns in itertools.product(
        [1, 2, 3, 4, 9], [1, 2, 3, 4, 7], [1, 2, 3, 4, 8]
    ):
        count = rng.integers(64, 300)
        a = random_values(rng, (count, rows, terms), dtype)
        b = random_values(rng, (count, terms, columns), dtype)
        wide = np.concatenate([b, np.ones((count, terms, 17), dtype)], axis=2)
        expected = np.asarray(nd.matmul(a, wide))[..., :columns]
        for layout in LAYOUTS:
            assert_same_bits(laid_out(a, layout) @ b, expected)
            assert_same_bits(a @ laid_out(b, layout), expected)
        assert_same_bits(nd.matmul(a.mT.copy().mT, b.mT.copy().mT), expected)
        assert_same_bits(nd.matmul(a, b[0]), nd.matmul(a, wide[0])[..., :columns])
        assert_same_bits(nd.matmul(a[0], b), nd.matmul(a[0], wide)[..., :columns])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("terms", [5, 250, 256, 777, 1024, 1600])
def test_a_row_by_a_transposed_matrix_has_the_bits_of_two_rows(rng, terms, dtype):
    rows, memory = random_values(rng, (2, terms), dtype), random_values(rng, (150, 2048), dtype)
    for columns in (3, 16, 27, 64, 150):
        for matrix in (memory[:columns, :terms], memory[:columns, :terms].copy()):
            assert_same_bits(nd.matmul(rows[0], matrix.T), nd.matmul(rows, matrix.T)[0])


@pytest.mark.parametrize("dtype", FLOATS)
def test_two_vectors_give_the_bits_of_a_sum(rng, dtype):
    for length in [*range(1, 36), 257, 1000, 16384, 40_000]:
        a, b = (random_values(rng, (length,), dtype) for _ in range(2))
        for left, right in itertools.product(["contiguous", "strided", "reversed"], repeat=2):
            assert_same_bits(laid_out(a, left) @ laid_out(b, right), nd.sum(a * b))


def test_broadcast_operands(rng):
    values = whole_numbers(rng, (70, 70), "float64")
    for view in (np.broadcast_to(part, (70, 70)) for part in (values[:1], values[:, :1])):
        assert_same(nd.matmul(view, values), exact_product(view, values))
        assert_same(nd.matmul(values, view), exact_product(values, view))


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
@pytest.mark.parametrize("columns", [1, 11, 151])
def test_integers_wrap(rng, columns, dtype):
    a, b = random_values(rng, (9, 37), dtype), random_values(rng, (37, columns), dtype)
    a[rng.random(a.shape) < 0.9] = 0  # or every sum of bools would be true
    assert_same(nd.matmul(a, b), a @ b)
    assert_same(nd.matmul(b[0], b[1]), b[0] @ b[1])
    long = random_values(rng, (40_000,), dtype)
    assert_same(nd.matmul(long, long[::-1]), long @ long[::-1])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(161, 2700), (333, 2000), (601, 300)])
def test_a_matrix_by_its_own_transpose(rng, shape, dtype):
    whole = whole_numbers(rng, shape, dtype)
    x = nd.array(whole)
    assert_same(x @ x.T, exact_product(whole, whole.T))
    x = nd.array(rng.standard_normal(shape).astype(dtype))
    for view in x, x.T.copy().T, x[::-1, ::-1]:
        assert_same_bits(view @ view.T, view @ view.T.copy())


def test_mixed_dtypes_promote():
    assert_same(nd.ones((1, 1), dtype="float32") @ [[0.1]], np.array([[0.1]]))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_nan_or_infinity_stays_in_its_row_and_column(dtype):
    a, b = np.ones((8, 300), dtype), np.ones((300, 19), dtype)
    a[2, 299], b[0, 18] = np.inf, np.nan
    expected = np.full((8, 19), 300, dtype)
    expected[2], expected[:, 18] = np.inf, np.nan
    assert_same(nd.matmul(a, b), expected)


@pytest.mark.parametrize(("left", "right"), [((2, 3), (2, 3)), ((3,), (4,)), ((), (1, 1))])
def test_mismatched_shapes_are_named(left, right):
    with pytest.raises(ValueError, match="matmul") as refusal:
        nd.ones(left) @ nd.ones(right)
    assert f"{left} and {right}" in str(refusal.value)
