"""A model that is serialised in one JVM runs in another, which never sees its file."""

import shutil

import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor, Preprocess
from support import ROOT
from support.jdks import QUICK_START

CAT = ROOT / "examples/cat.png"


def one_box(x):
    return [nd.asarray([[row]]) + 0 * x.sum() for row in ([0.0], [0.9], [1.0, 1.0, 3.0, 4.0])]


@pytest.fixture(scope="module")
def sent(oldest, programs, tiny_model, tmp_path_factory):
    """The folder that holds the message, what the sender refused, and the sums to expect."""
    folder, sums = tmp_path_factory.mktemp("references"), []
    shutil.copy(tiny_model, folder)
    inputs = [DataDesc("x", (1, 3, 8, 8))]
    ObjectDetector(one_box, inputs=inputs, preprocess=Preprocess(size=(8, 8))).save(
        folder / "detector.ndb"
    )
    for number in range(8):
        # The larger files travel in several pieces.
        weights = nd.random.Generator(number).normal(size=50_000 * number + 1)
        model = Predictor(
            lambda x, weights=weights: (x * weights).sum(), inputs=[DataDesc("x", (1,), "float64")]
        )
        model.save(folder / f"sum{number}.ndb")
        sums.append(model.predict([1.0])[0].item())
    options = [QUICK_START, "-ea", "SendReferences"]
    refusals = oldest.run(*options, "send", CAT, classpath=programs, cwd=folder)
    for model in folder.glob("*.ndb"):
        model.unlink()
    return folder, refusals.splitlines(), sums


def test_the_sender_checks_the_model(sent):
    causes = ["not a .ndb model", "boxes", "holds only float64", "not a java.io.ObjectInputStream"]
    for cause, refusal in zip(causes, sent[1], strict=True):
        assert cause in refusal


@pytest.mark.parametrize(("setting", "threads"), [("", 3), ("5", 5)])
def test_the_receiver_gives_the_same_bits(oldest, programs, tiny_model, sent, setting, threads):
    folder, _, sums = sent
    options = [QUICK_START, "-ea", "SendReferences", "receive", CAT]
    output = oldest.run(*options, classpath=programs, cwd=folder, NDBRIDGE_NUM_THREADS=setting)
    shares = [each.probability for each in Classifier(tiny_model).classify_image(CAT)]
    assert list(map(float.fromhex, output.split())) == [*shares, *sums, threads]
