"""A saved model splits a batch along its sample axis only where that changes nothing."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import FLOATS, assert_close, assert_same

WEIGHT = np.random.default_rng(0).standard_normal((6, 6)).astype("f4")


def filled(x):
    result = nd.zeros((len(x), 8), dtype=x.dtype)
    result[:, 1:7] = x
    return result


SPLITTABLE = {
    "layer": lambda x: nd.softmax(nd.relu(x @ WEIGHT + WEIGHT[0]), axis=1),
    "transposed": lambda x: (nd.asarray(WEIGHT) @ x.T).T,
    "column sums": lambda x: x.T.sum(axis=0),
    "centred": lambda x: x - nd.mean(x, axis=1, keepdims=True),
    "merged axes": lambda x: (x.reshape(-1, 3) @ WEIGHT[:3]).reshape(len(x), 12),
    "attention": lambda x: x.reshape(-1, 2, 3) @ x.reshape(-1, 3, 2),
    "conv": lambda x: nd.conv(x.reshape(-1, 2, 3), WEIGHT.reshape(6, 2, 3), padding=1),
    "ones joined": lambda x: nd.concat([x, nd.ones((len(x), 1), dtype=x.dtype)], axis=1),
    "filled": filled,
    "constant rows": lambda x: nd.broadcast_to(WEIGHT[0], x.shape).astype(x.dtype),
}

UNSPLITTABLE = {
    "total": lambda x: x.sum(),
    "sum of rows": lambda x: x - x.sum(axis=0),
    "softmax down": lambda x: nd.softmax(x, axis=0),
    "reversed": lambda x: x[::-1],
    "first row": lambda x: x - x[0],
    "gram": lambda x: x @ x.T,
    "transposed": lambda x: x.T,
    "flattened": lambda x: x.reshape(-1),
    "doubled": lambda x: nd.concat([x, x]),
    "scrambled": lambda x: x.T.reshape(x.shape),
    "length": lambda x: x / len(x),
    "length, hidden by zeros": lambda x: nd.relu(x - 5) / len(x),
    "length, hidden by NaN": lambda x: nd.sqrt(x - 5) * len(x),
    "position": lambda x: x + nd.arange(len(x))[:, None],
    "position, hidden": lambda x: (x > 5) * nd.arange(len(x))[:, None],
    "index from length": lambda x: nd.relu(x - 5)[:, len(x) % 6],
    "width from length": lambda x: x[:, : len(x)],
    "long batches": lambda x: x * 2 if len(x) > 100 else x,
    "single samples": lambda x: x * 2 if len(x) == 1 else x,
    "very long batches": lambda x: x / len(x) if len(x) > 4096 else x / 1,
    "capped length": lambda x: x * nd.maximum(len(x), 5000),
    "first rows": lambda x: x[:5000],
    "sum of ones": lambda x: x * (nd.ones(len(x), dtype=x.dtype) * x.shape[1]).sum(),
    "last row": lambda x: x - x[-1:],
}


@pytest.mark.parametrize("name", SPLITTABLE)
@pytest.mark.parametrize("dtype", FLOATS)
def test_any_number_of_rows(name, dtype, tmp_path, rng):
    function, x = SPLITTABLE[name], nd.asarray(rng.standard_normal((1000, 6)), dtype=dtype)
    Predictor(function, inputs=[DataDesc("x", (None, 6), dtype)]).save(tmp_path / "m.ndb")
    saved = Predictor(tmp_path / "m.ndb")
    (whole,) = saved(x)
    assert_close(whole, function(x), ulps=4, scale=10)
    for rows in (0, 1, 7, 75):
        assert_same(saved(x[1000 - rows :])[0], whole[1000 - rows :])
    assert max(saved._model.loaded().split([(9000, 6)])) <= 4096
    assert_same(saved(nd.concat([x] * 9))[0], nd.concat([whole] * 9))


@pytest.mark.parametrize("name", UNSPLITTABLE)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_rows_that_affect_each_other(name, dtype, tmp_path, rng):
    function = UNSPLITTABLE[name]
    sizes = (1, 2, 7, 130) + (4096, 4097, 9000) * (name != "gram")
    plain = Predictor(function, inputs=[DataDesc("x", (None, 6), dtype)])
    plain.save(tmp_path / "m.ndb")
    saved = Predictor(tmp_path / "m.ndb")
    for rows in sizes:
        x = nd.asarray(rng.integers(0, 9, (rows, 6)), dtype=dtype)
        assert_same(saved(x)[0], plain(x)[0])


def test_inputs_agree_as_far_as_the_function_needs(tmp_path):
    Predictor(nd.add, inputs=[DataDesc(name, (None,)) for name in "xy"]).save(tmp_path / "m.ndb")
    saved = Predictor(tmp_path / "m.ndb")
    for call in (saved, nd.compile(saved)):
        assert call(np.ones(3, "f4"), np.ones(1, "f4"))[0].tolist() == [2, 2, 2]
        with pytest.raises(ValueError, match=r"\(3,\) and \(2,\)"):
            call(np.ones(3, "f4"), np.ones(2, "f4"))
