"""Whole networks, each saved once with its lengths free."""

import zipfile

import numpy as np
import pytest

from ndbridge.infer import Predictor
from support import assert_same
from support.onnx_graphs import assert_near, node, runtime_outputs
from support.onnx_networks import EXAMPLES


@pytest.fixture
def opened(tmp_path, rng):
    """The example's file, its predictor, and that of the file which it saves before any run."""

    def open_example(name):
        path = EXAMPLES[name].write(tmp_path, rng)
        (predictor := Predictor(path)).save(tmp_path / "saved.ndb")
        return path, predictor, Predictor(tmp_path / "saved.ndb")

    return open_example


@pytest.mark.parametrize("name", EXAMPLES)
def test_at_every_size(opened, rng, name):
    path, predictor, loaded = opened(name)
    assert (loaded.inputs, loaded.outputs) == (predictor.inputs, predictor.outputs)
    for inputs in EXAMPLES[name].inputs(rng):
        outputs = predictor(inputs)
        assert_near(outputs, runtime_outputs(path, inputs))
        for one, other in zip(loaded(inputs), outputs, strict=True):
            assert_same(one, other)


@pytest.mark.parametrize(("name", "size"), [("encoder", (5, 9)), ("decoder", (5, 3, 4))])
def test_a_text_gives_the_same_bits_in_any_batch(opened, rng, tmp_path, name, size):
    _, _, loaded = opened(name)
    assert b"output logits samples" in zipfile.ZipFile(tmp_path / "saved.ndb").read("manifest.txt")
    inputs = EXAMPLES[name].inputs_for(rng, *size)
    for row in slice(0, 1), slice(2, 5):
        alone = loaded({name: array[row] for name, array in inputs.items()})
        assert_same(alone[0], loaded(inputs)[0][row])


def test_decoding_token_by_token_gives_what_one_pass_does(opened, rng):
    _, _, decoder = opened("decoder")
    ids, mask, cache = (
        rng.integers(0, 50, (2, 9)),
        np.ones((2, 9), int),
        np.ones((2, 2, 0, 4), "f4"),
    )
    whole, *_ = decoder(ids, mask, cache, cache)
    k = v = cache
    for at in range(9):
        logits, k, v = decoder(ids[:, at : at + 1], mask[:, : at + 1], k, v)
        assert_near([logits], [np.asarray(whole[:, at : at + 1])])


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_weight_is_stored_once(opened, tmp_path, name):
    path, _, _ = opened(name)
    entries = zipfile.ZipFile(tmp_path / "saved.ndb").infolist()
    header = 128
    stored = sum(each.file_size - header for each in entries if each.filename.endswith(".npy"))
    assert stored < path.stat().st_size


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("head", ["computed", "copied", "nearly"])
def test_tied_embeddings_are_stored_once(write, normal, tmp_path, head, dtype):
    table = normal(300, 8)
    weights = {"table": table, "copied": table.T.copy(), "nearly": table.T.copy()}
    weights["nearly"][5, 7] += 1
    nodes = [
        node("Gather", "table ids", "t"),
        node("Transpose", "table", "computed"),
        node("MatMul", f"t {head}"),
    ]
    predictor = Predictor(write(nodes, {"ids": ("int64", ["n"])}, "y", weights), dtype=dtype)
    predictor.save(file := tmp_path / "saved.ndb")
    arrays = [name for name in zipfile.ZipFile(file).namelist() if name.endswith(".npy")]
    assert len(arrays) == 1 + (head == "nearly")
    for ids in [7], range(40):
        assert_same(Predictor(file)(ids)[0], predictor(ids)[0])
