"""Programs of plain NumPy and SciPy are saved unchanged, and run in plain Java at other sizes."""

import numpy as np
import pytest

from ndbridge.infer import DataDesc, Predictor
from support.numpy_programs import PROGRAMS


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_java_gives_the_predictors_bits_and_numpys_values(program, evaluate, tmp_path, rng):
    shapes, make_inputs = PROGRAMS[program]
    names = [f"x{at}" for at in range(len(shapes))]
    inputs = [DataDesc(name, shape, "float64") for name, shape in zip(names, shapes, strict=True)]
    predictor = Predictor(program, inputs=inputs)
    predictor.save(tmp_path / "program.ndb")
    cases = [make_inputs(rng, size) for size in (3, 11, 70)]
    expressions = [f"results.get({at})" for at in range(len(as_tuple(program(*cases[0]))))]
    in_java = evaluate(
        expressions,
        [dict(zip(names, case, strict=True)) for case in cases],
        setup=f'var results = Predictor.load("program.ndb").predict({", ".join(names)});',
    )
    for case, found in zip(cases, in_java, strict=True):
        triples = zip(found.values(), predictor(*case), as_tuple(program(*case)), strict=True)
        for java, python, numpy in triples:
            np.testing.assert_array_equal(java, np.asarray(python), strict=True)
            assert np.isfinite(numpy).all()
            np.testing.assert_allclose(java, numpy, rtol=0, atol=1e-10 * np.abs(numpy).max())
