"""The solvers give Python's bits in Java, and refuse with an exception of their own."""

import numpy as np

from ndbridge import linalg


def test_results_and_refusals(evaluate, rng):
    a, b = rng.standard_normal((40, 40)) + 40 * np.eye(40), rng.standard_normal(40)
    expected = {
        "Linalg.solve(a, b)": linalg.solve(a, b),
        "Linalg.choSolve(Linalg.cholesky(a), true, b)": linalg.cho_solve(
            linalg.cholesky(a), True, b
        ),
        "Linalg.solveTriangular(a, b)": linalg.solve_triangular(a, b),
        "Linalg.slogdet(a).logabsdet()": linalg.slogdet(a).logabsdet,
        "Linalg.lu(a).get(2)": linalg.lu(a)[2],
    }
    refused = "Linalg.inv(a.multiply(0))"
    (found,) = evaluate([*expected, refused], [{"a": a, "b": b}])
    for expression, result in expected.items():
        np.testing.assert_array_equal(found[expression], np.asarray(result), strict=True)
    assert found[refused].endswith("LinAlgException: inv: the matrix is singular")
