"""Real models, against values that PyTorch computed."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ndbridge.infer import Classifier, Predictor
from support import FLOATS, ROOT

pytestmark = pytest.mark.hub

DATA = ROOT / "tests/support/data"
PHOTOGRAPHS = [ROOT / "examples/cat.png", DATA / "coffee.png", DATA / "rocket.jpg"]
MODELS = [
    "microsoft/resnet-18",
    "microsoft/resnet-50",
    "timm/resnet18.a1_in1k",
    "timm/resnet50.a1_in1k",
    "timm/mobilenetv3_small_100.lamb_in1k",
    "google/vit-base-patch16-224",
]


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def classifier(name):
    return Classifier(name)


def test_logits(name):
    x = np.random.default_rng(0).standard_normal((1, 3, 224, 224))
    with np.load(DATA / "logits_float64.npz") as reference:
        expected = reference[name.replace("/", "--")]
    predictor = Predictor(name)
    for dtype, tolerance in [("float32", 1e-4), ("float64", 1e-10)]:
        (logits,) = predictor.predict(x.astype(dtype))
        assert logits.dtype == dtype
        assert np.abs(np.asarray(logits) - expected).max() < tolerance


@pytest.mark.parametrize("dtype", FLOATS)
def test_top_five(name, classifier, dtype):
    expected = json.loads((DATA / "top5.json").read_text())[name]
    results = classifier.classify_image_batch(PHOTOGRAPHS, 5, dtype=dtype)
    for path, top in zip(PHOTOGRAPHS, results, strict=True):
        indices, probabilities = zip(*expected[path.name], strict=True)
        assert tuple(each.index for each in top) == indices
        assert [each.probability for each in top] == pytest.approx(probabilities, abs=1e-4)
    assert [top[0].label for top in results[:2]] == ["Egyptian cat", "espresso"]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", MODELS[:-1], indirect=True)  # a small ViT is checked elsewhere
def test_bits_do_not_depend_on_threads_batch_or_saving(classifier, dtype, set_threads, tmp_path):
    images = PHOTOGRAPHS[::2]

    def alone(image):
        return classifier.classify_image(image, dtype=dtype)

    expected = classifier.classify_image_batch(images, dtype=dtype)
    for threads in (1, 2, 5):
        set_threads(threads)
        assert alone(images[1]) == expected[1]
    set_threads(2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(alone, images * 2)) == expected * 2
    path = tmp_path / "model.ndb"
    classifier.save(path, dtype=dtype)
    saved = Classifier(path)
    path.unlink()
    assert saved.classify_image(images[0]) == expected[0]
