"""A saved gradient gives the same bits in plain Java as `nd.grad` does in Python."""

import numpy as np

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import FLOATS, assert_same_bits
from support.central_differences import assert_matches_differences


def score(images, filters, weights):
    hidden = nd.max_pool(nd.relu(nd.conv(images, filters, stride=2, padding=1)), 2)
    logits = nd.tanh(nd.avg_pool(hidden, 2, stride=1)).reshape(len(images), -1) @ weights.T
    return nd.log_softmax(logits)[:, [2, 0, 2]].sum()


def test_sensitivities_and_their_own_gradients(evaluate, rng, tmp_path):
    shapes = {"x": (2, 2, 8, 8), "f": (3, 2, 3, 3), "w": (4, 3)}
    doubles = {name: rng.standard_normal(shape) / 3 for name, shape in shapes.items()}
    assert_matches_differences(score, list(map(nd.asarray, doubles.values())))

    def with_every_gradient(*inputs):
        value, gradients = nd.value_and_grad(score, (0, 1, 2))(*inputs)
        steepness = nd.grad(lambda *inputs: nd.square(nd.grad(score)(*inputs)).sum(), 1)
        return value, *gradients, steepness(*inputs)

    inputs = [DataDesc(name, shape) for name, shape in shapes.items()]
    Predictor(with_every_gradient, inputs=inputs).save(tmp_path / "all.ndb", dtype=FLOATS)
    # The gradient with respect to the samples keeps them apart, so their number may be free.
    inputs[0] = DataDesc("x", (None, 2, 8, 8))
    Predictor(nd.grad(score), inputs=inputs).save(tmp_path / "free.ndb", dtype=FLOATS)

    sets = [{name: each.astype(dtype) for name, each in doubles.items()} for dtype in FLOATS]
    for variables in sets:
        variables["many"] = rng.standard_normal((37, 2, 8, 8)).astype(variables["x"].dtype)
    expressions = [f"all.predict(x, f, w).get({at})" for at in range(5)]
    expressions.append("free.predict(many, f, w).get(0)")
    setup = "".join(
        f'var {each} = Predictor.load(Path.of("{each}.ndb"));' for each in ("all", "free")
    )
    for variables, java in zip(sets, evaluate(expressions, sets, setup=setup), strict=True):
        x, f, w, many = map(nd.asarray, variables.values())
        python = *with_every_gradient(x, f, w), nd.grad(score)(many, f, w)
        for expected, found in zip(python, java.values(), strict=True):
            assert np.any(found != 0)
            assert_same_bits(expected, found)
