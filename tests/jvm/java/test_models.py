"""A model that Python saved gives the same bits in plain Java."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Predictor
from support import FLOATS, ROOT, assert_same
from support.mxnet_checkpoints import write_graph

PHOTOGRAPHS = [
    ROOT / name
    for name in (
        "examples/cat.png",
        "tests/support/data/coffee.png",
        "tests/support/data/rocket.jpg",
    )
]


def table(predictions):
    return np.array([[each.index, each.probability] for each in predictions])


@pytest.mark.hub
def test_resnet_50_on_the_photographs(evaluate, tmp_path):
    Classifier("microsoft/resnet-50").save(tmp_path / "model.ndb", dtype=FLOATS)
    python = Classifier(tmp_path / "model.ndb")
    cases = {
        f'table(c.classifyImage(Path.of("{path}"), 1000, DType.{dtype.upper()}))': (path, dtype)
        for path in PHOTOGRAPHS
        for dtype in FLOATS
    }
    label = f'c.classifyImage(Path.of("{PHOTOGRAPHS[1]}")).get(0).label()'
    [java] = evaluate([*cases, label], [{}], setup='var c = Classifier.load("model.ndb");')
    (tmp_path / "model.ndb").unlink()
    for expression, (path, dtype) in cases.items():
        assert_same(nd.asarray(java[expression]), table(python.classify_image(path, dtype=dtype)))
    assert java[label] == "espresso"


def test_every_way_to_classify(evaluate, jdk, tiny_model):
    cat, rocket = PHOTOGRAPHS[0], PHOTOGRAPHS[2]
    python = Classifier(tiny_model)
    sample = python.prepare_image(cat, dtype="float64")
    setup = f"""
        var c = Classifier.load(Files.newInputStream(Path.of("{tiny_model}")));
        Path cat = Path.of("{cat}"), rocket = Path.of("{rocket}");
        var many = new ArrayList<Object>(Collections.nCopies(9, Files.readAllBytes(rocket)));
        many.addAll(List.of(cat, Images.read(cat), javax.imageio.ImageIO.read(cat.toFile())));
        var batch = c.classifyImageBatch(many, 3);
    """
    cases = {
        "c.classifyImage(cat)": python.classify_image(cat),
        "c.classifyImage(Files.readAllBytes(rocket), 2)": python.classify_image(rocket, 2),
        "c.classifyImage(javax.imageio.ImageIO.read(cat.toFile()))": python.classify_image(cat),
        "c.classify(x)": python.classify(sample),
        "c.classify(x, 2, DType.FLOAT32)": python.classify(sample, 2, dtype="float32"),
        "c.classify(x.toFloat64Array(), 2)": python.classify(sample, 2),
        "c.classify(x.asType(DType.FLOAT32).toArray(), 2)": python.classify(
            sample.astype("float32"), 2
        ),
        "batch.get(8)": python.classify_image(rocket, 3),
        **{f"batch.get({at})": python.classify_image(cat, 3) for at in (9, 10, 11)},
    }
    expressions = [f"table({each})" for each in cases]
    others = ["c.prepareImage(Images.read(cat), DType.FLOAT64)", 'String.join("|", c.labels())']
    [java] = evaluate([*expressions, *others], [{"x": np.asarray(sample)}], setup=setup, jdk=jdk)
    for expression, expected in zip(expressions, cases.values(), strict=True):
        assert_same(nd.asarray(java[expression]), table(expected))
    assert_same(sample, java[others[0]])
    assert java[others[1]] == "|".join(python.labels)


def test_a_saved_function_with_any_number_of_rows(evaluate, rng, tmp_path):
    weights = nd.asarray(rng.standard_normal((3, 5)))

    def function(x, shift):
        hidden = nd.tanh(x @ weights.astype(x.dtype) * 0.7 + shift)
        return hidden, nd.argmax(hidden, axis=1)

    inputs = [DataDesc("x", (None, 3)), DataDesc("Größe 🙂", (5,))]
    Predictor(function, inputs=inputs).save(tmp_path / "f.ndb", dtype=FLOATS)
    sets = [
        {"x": rng.standard_normal((rows, 3)).astype(dtype), "s": rng.random(5).astype(dtype)}
        for rows in (1, 7, 1000)
        for dtype in FLOATS
    ]
    expressions = [
        "p.predict(x, s).get(0)",
        'p.predict(Map.of("Gr\\u00f6\\u00dfe \\ud83d\\ude42", s, "x", x)).get(1)',
        "x.dtype() == DType.FLOAT32"
        " ? NDArray.array(p.predict(new float[][] {x.toArray(), s.toArray()})[0])"
        " : NDArray.array(p.predict(new double[][] {x.toFloat64Array(), s.toFloat64Array()})[0])",
    ]
    results = evaluate(expressions, sets, setup='var p = Predictor.load(Path.of("f.ndb"));')
    for variables, java in zip(sets, results, strict=True):
        hidden, best = Predictor(tmp_path / "f.ndb").predict(variables["x"], variables["s"])
        for expected, found in zip([hidden, best, hidden.ravel()], java.values(), strict=True):
            assert_same(expected, found)


def test_a_file_says_what_its_scores_and_samples_are(evaluate, rng, tmp_path):
    inputs, x = [DataDesc("x", (4, 3), "float64")], rng.standard_normal((5, 3))
    Classifier(lambda x: 1 / (1 + nd.exp(-x)), inputs=inputs).save(tmp_path / "shares.ndb")
    Classifier(nd.tanh, inputs=inputs, scores="log_probabilities").save(tmp_path / "named.ndb")
    Predictor(nd.tanh, inputs=inputs).save(tmp_path / "unclear.ndb")
    cases = {
        'Classifier.load("shares.ndb").classifyBatch(x, 1).get(4)': 1 / (1 + np.exp(-x[4])),
        'Classifier.load("shares.ndb").classify(x.at(1), 1)': 1 / (1 + np.exp(-x[1])),
        'Classifier.load("named.ndb").classify(x.at(2).toFloat64Array(), 1)': np.exp(np.tanh(x[2])),
    }
    unclear = 'Classifier.load("unclear.ndb")'
    [java] = evaluate([*(f"table({each})" for each in cases), unclear], [{"x": x}])
    for expression, shares in cases.items():
        np.testing.assert_allclose(java[f"table({expression})"], [[shares.argmax(), shares.max()]])
    assert "scores=" in java[unclear]


def test_no_integer_is_rounded(evaluate, tmp_path):
    elapsed = Predictor(lambda x: x[:, 1] - x[:, 0], inputs=[DataDesc("x", (None, 2))])
    elapsed.save(tmp_path / "both.ndb", dtype=FLOATS)
    elapsed.save(tmp_path / "single.ndb")
    rows = 2**24 + 2
    layer = ("Embedding", "y", ["data", "w"], {"input_dim": str(rows), "output_dim": "1"})
    prefix = write_graph(
        tmp_path, layer, weights={"w": (np.arange(rows) % 4).astype("f4")[:, None]}
    )
    Predictor(prefix).save(tmp_path / "table.ndb", shapes=[(1, 1)])
    results = {
        'Predictor.load("both.ndb").predict(times).get(0)': np.float64([30]),
        'Predictor.load("both.ndb").predict(times.asType(DType.INT32)).get(0)': np.float64([30]),
        'Predictor.load("both.ndb").predict(small).get(0)': np.float32([97]),
        'Predictor.load("table.ndb").predict(id).get(0)': np.float32([[[1]]]),
    }
    refusals = {
        'Predictor.load("single.ndb").predict(times)': "holds only float32",
        'Predictor.load("both.ndb", DType.FLOAT32).predict(times)': "float32 would round",
    }
    given = {"times": [[1_700_000_000, 1_700_000_030]], "small": [[3, 100]], "id": [[rows - 1]]}
    [java] = evaluate([*results, *refusals], [given])
    for expression, expected in results.items():
        assert_same(nd.asarray(java[expression]), expected)
    for expression, cause in refusals.items():
        assert cause in java[expression]
