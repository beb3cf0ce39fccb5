"""A real model from the hub, against ONNX Runtime."""

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from ndbridge.infer import Predictor
from support import assert_same, run_python
from support.onnx_graphs import assert_near, runtime_outputs

pytestmark = pytest.mark.hub

NAME = "Xenova/all-MiniLM-L6-v2"


def tokens(rng, length):
    mask = np.arange(length) < np.array([[length], [length // 2]])
    return {
        "input_ids": rng.integers(1000, 30000, mask.shape),
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": rng.integers(0, 2, mask.shape),
    }


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_minilm_at_two_lengths(rng, dtype):
    predictor = Predictor(NAME, dtype=dtype)
    for length in 7, 48:
        inputs = tokens(rng, length)
        (expected,) = runtime_outputs(hf_hub_download(NAME, "onnx/model.onnx"), inputs)
        assert_near(predictor(inputs), [expected.astype(dtype)], 1e-4)


def test_minilm_saved_once_gives_the_same_bits(rng, tmp_path):
    predictor, file = Predictor(NAME), tmp_path / "minilm.ndb"
    predictor.save(file)
    assert file.stat().st_size < 91e6  # its weights are 90 MB
    loaded = Predictor(file)
    for inputs in tokens(rng, 2), tokens(rng, 7), tokens(rng, 48):
        assert_same(loaded(inputs)[0], predictor(inputs)[0])


def test_a_cached_model_loads_offline():
    code = f"from ndbridge.infer import Predictor; assert len(Predictor({NAME!r}).inputs) == 3"
    for offline in "01":
        run_python(code, HF_HUB_OFFLINE=offline)
