"""Ranking, probabilities and labels."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Prediction, Preprocess
from support import FLOATS

LOGITS = np.array([0.5, 2.0, -1.0, 2.0])
SHARES = np.exp(LOGITS) / np.exp(LOGITS).sum()
LABELS = ["tench, Tinca tinca", "crane", "crane", "Größe 猫"]


def classifier(function=lambda x: x, shape=(None, 4), **options):
    return Classifier(function, inputs=[DataDesc("x", shape)], **options)


def test_best_first_and_ties_by_index():
    top = classifier(labels=LABELS).classify(LOGITS)
    assert top == [
        Prediction(LABELS[at], pytest.approx(SHARES[at], rel=1e-14), at) for at in (1, 3, 0, 2)
    ]


@pytest.mark.parametrize(("top_k", "count"), [(None, 4), (np.int8(2), 2), (4, 4), (10**30, 4)])
def test_top_k(top_k, count):
    assert [each.label for each in classifier().classify(LOGITS, top_k)] == list("1302")[:count]


@pytest.mark.parametrize(
    ("top_k", "error"), [(0, ValueError), (-(10**30), ValueError), (1.5, TypeError)]
)
def test_bad_top_k(top_k, error):
    with pytest.raises(error):
        classifier().classify(LOGITS, top_k)


def test_order_survives_underflow_and_nan():
    assert [each.index for each in classifier().classify([-3e3, 0, -1e3, -2e3])] == [1, 2, 3, 0]
    assert [each.index for each in classifier().classify([np.nan, 0, 2, 1])] == [2, 3, 1, 0]


def by_hand(x):
    powers = nd.exp(x)
    return powers / powers.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: nd.softmax(x, axis=1), SHARES),
        (lambda x: nd.softmax(x, axis=1).reshape(-1, 4, 1, 1), SHARES),
        (lambda x: nd.softmax(x, axis=1)[:, 1:], SHARES[1:]),
        (lambda x: nd.log(nd.softmax(x, axis=1)), SHARES),
        (by_hand, SHARES),
        (nd.sigmoid, 1 / (1 + np.exp(-LOGITS))),
        (lambda x: x[:, :1], 1 / (1 + np.exp(-LOGITS[:1]))),
    ],
)
def test_softmax_is_applied_once(function, expected, tmp_path):
    original = classifier(function, dtype="float64")
    original.save(tmp_path / "m.ndb")
    for model in (original, Classifier(tmp_path / "m.ndb")):
        top = model.classify(LOGITS)
        assert [each.probability for each in top] == pytest.approx(
            sorted(expected)[::-1], rel=1e-14
        )


def test_dtype_of_a_call():
    def best(*args, **options):
        return model.classify(*args, **options)[0].probability

    model = classifier()
    assert (
        best(LOGITS.astype("f4"))
        == best(LOGITS, dtype="float32")
        == float(np.float32(best(LOGITS, dtype="f4")))
    )
    assert best(LOGITS) == best(LOGITS.astype("f4"), dtype="float64") != best(LOGITS, dtype="f4")


@pytest.mark.parametrize("samples", [None, 1])
def test_batches(samples, rng):
    model, batch = classifier(shape=(samples, 4)), rng.standard_normal((11, 4))
    expected = [model.classify(row, 2) for row in batch]
    for form in (batch, list(batch), batch.tolist(), list(nd.asarray(batch))):
        assert model.classify_batch(form, 2) == expected
    assert model.classify_batch([]) == []


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_image_alone_or_in_a_batch(tiny, dtype, rng):
    model, images = Classifier(tiny, dtype=dtype), rng.integers(0, 256, (19, 40, 50, 3), dtype="u1")
    expected = [model.classify_image(image) for image in images]
    assert len({tuple(top) for top in expected}) == len(images)
    assert (
        model.classify_image_batch(images) == model.classify_image_batch(iter(images)) == expected
    )
    assert model.classify_image_batch([]) == []


def test_mistaken_calls(tiny):
    with pytest.raises(ValueError, match="give a batch to classify_batch"):
        classifier().classify([LOGITS])
    with pytest.raises(ValueError, match=r"takes 'x' of shape \(any, 4\)"):
        classifier().classify_batch(LOGITS)
    with pytest.raises(TypeError, match="give one to classify_image"):
        Classifier(tiny).classify_image_batch("cat.png")
    with pytest.raises(ValueError, match="does not say how to prepare an image"):
        classifier().classify_image(np.zeros((2, 2), "u1"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"function": lambda x: (x, x)}, "one input and one output"),
        ({"shape": (4,)}, r"\(samples, classes\)"),
        ({"labels": ["a", "b", "c"]}, "3 labels, but the model has 4 classes"),
        ({"preprocess": Preprocess(size=8)}, r"samples of shape \(3, 8, 8\)"),
        ({"labels": ["a", "b", "c", "d\0"]}, "NUL"),
        ({"preprocess": "resnet"}, "imagenet"),
    ],
)
def test_what_is_no_classifier(options, message):
    with pytest.raises(ValueError, match=message):
        classifier(**options)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LABELS),
        "\ufeff" + "\r\n".join(LABELS) + "\r\n\r\n",
        "\r".join(LABELS),
        "".join(f"n0144076{at} {label} \n" for at, label in enumerate(LABELS)),
    ],
)
def test_label_files(text, tmp_path):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    assert classifier(labels=tmp_path / "labels.txt").labels == LABELS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n".join(LABELS).encode("utf-16"), "not UTF-8"),
        ("a\nb\nc\nd".encode("utf-16-le"), "not UTF-8"),
        ("a\nb\nc\né".encode("cp1252"), "not UTF-8"),
        (b"\n", "empty"),
        (b"label\na\nb\nc\nd\n", "5 labels, but the model has 4"),
    ],
)
def test_bad_label_files(content, message, tmp_path):
    (tmp_path / "labels.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        classifier(labels=tmp_path / "labels.txt")


@pytest.mark.parametrize("labels", [[], [0, 1, 2, 3], frozenset("abcd"), dict.fromkeys("abcd")])
def test_labels_must_be_strings_in_order(labels):
    with pytest.raises(TypeError, match="list of strings in class order"):
        classifier(labels=labels)


def test_any_label_survives_saving(tmp_path):
    labels = ["", " 100% \t", "a\nlabel b\r", "\x1b[2J\u2028猫"]
    classifier(labels=labels).save(tmp_path / "m.ndb")
    assert Classifier(tmp_path / "m.ndb").labels == labels
    assert Classifier(tmp_path / "m.ndb", labels=LABELS).labels == LABELS
