"""An ONNX model that was saved once gives Python's bits in plain Java, at any size."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Predictor
from support import assert_same
from support.onnx_networks import EXAMPLES


def test_small_networks(evaluate, tmp_path, rng):
    variables, expected = {}, {}
    for number, example in enumerate(EXAMPLES.values()):
        predictor = Predictor(example.write(tmp_path, rng))
        predictor.save(tmp_path / f"{number}.ndb")
        for size, inputs in enumerate(example.inputs(rng)):
            named = {f"{name}{number}_{size}": array for name, array in inputs.items()}
            variables |= named
            call = f'Predictor.load("{number}.ndb").predict({", ".join(named)})'
            expected |= {f"{call}.get({at})": each for at, each in enumerate(predictor(inputs))}
    refused = 'Predictor.load("0.ndb").predict(ids0_1, longer).get(0)'
    variables["longer"] = np.ones((3, 8), np.int64)
    [java] = evaluate([*expected, refused], [variables])
    for expression, output in expected.items():
        assert_same(nd.asarray(java[expression]), output)
    assert "'length' is 7 on axis 1 of 'ids', but 8 on axis 1 of 'mask'" in java[refused]


@pytest.mark.hub
def test_minilm(evaluate, tmp_path, rng):
    predictor = Predictor("Xenova/all-MiniLM-L6-v2")
    predictor.save(tmp_path / "minilm.ndb")
    texts = [{"ids": rng.integers(1000, 30000, shape)} for shape in [(1, 5), (3, 33), (1, 128)]]
    for each in texts:
        each |= {"mask": np.ones_like(each["ids"]), "types": each["ids"] % 2}
    call = "model.predict(ids, mask, types).get(0)"
    results = evaluate([call], texts, setup='var model = Predictor.load("minilm.ndb");')
    (tmp_path / "minilm.ndb").unlink()
    for java, inputs in zip(results, texts, strict=True):
        assert_same(nd.asarray(java[call]), predictor(*inputs.values())[0])
