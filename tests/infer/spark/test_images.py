"""Columns of images, on executors, beside the same model in this process."""

import os
import shutil
from pathlib import Path

import pytest
from pyspark.sql import functions

import ndbridge as nd
from ndbridge.infer import Classifier, ObjectDetector, Predictor
from ndbridge.infer.spark import classify, detect, predict
from support import FLOATS
from support.seeded_models import recorded


@pytest.fixture(scope="module")
def files(spark, photos):
    return spark.read.format("binaryFile").load(str(photos))


def assert_as_alone(frame, photos, column, alone, error="error"):
    rows = {Path(row.path).name: row for row in frame.select("path", column, error).collect()}
    assert sorted(rows) == sorted(path.name for path in photos.iterdir())
    for name, row in rows.items():
        if name.startswith("bad"):
            assert row[column] is None
            assert "not an image" in row[error] or "cannot be decoded" in row[error]
        else:
            assert (row[column], row[error]) == (alone(photos / name), None)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_model_that_only_the_driver_has(files, photos, tiny, tmp_path, dtype):
    copy = shutil.copytree(tiny, tmp_path / "model")
    frame = classify(files, copy, top_k=4, dtype=dtype)
    shutil.rmtree(copy)
    assert frame.columns == [*files.columns, "predictions", "error"]
    local = Classifier(tiny, dtype=dtype)
    assert_as_alone(frame, photos, "predictions", lambda path: local.classify_image(path, 4))


def test_a_saved_model_with_other_labels(files, photos, tiny, tmp_path):
    Classifier(tiny).save(tmp_path / "tiny.ndb", dtype=FLOATS)
    local = Classifier(tmp_path / "tiny.ndb", dtype="float64", labels=[*"abcdeé"])
    (tmp_path / "tiny.ndb").unlink()
    frame = classify(files, local, top_k=None)
    assert_as_alone(frame, photos, "predictions", local.classify_image)


def test_paths_as_spark_writes_them(files, photos, tiny):
    local = Classifier(tiny)
    plain = functions.expr("substring(path, 6)")
    for column in ["path", "_metadata.file_path", plain]:
        frame = classify(files, local, column)
        assert_as_alone(frame, photos, "predictions", lambda path: local.classify_image(path, 5))


def test_paths_that_lead_nowhere(spark, photos, tiny):
    causes = {
        str(photos / "0.png"): None,
        None: "column 'where' is null",
        "": "Is a directory",
        str(photos / "absent.png"): "No such file",
        "a\0b": "null byte",
        "hdfs:/photos/cat.png": "binaryFile",
        (photos / "1.png").as_uri(): None,
    }
    frame = spark.createDataFrame([[path] for path in causes], "where string")
    for row, cause in zip(classify(frame, tiny, "where").collect(), causes.values(), strict=True):
        assert (row.predictions is None, row.error is None) == (bool(cause), not cause)
        assert cause is None or cause in row.error


def test_a_path_that_is_not_utf_8(spark, photos, tiny, tmp_path):
    stem = os.fsencode(tmp_path) + b"/caf\xe9"
    shutil.copy(photos / "0.png", stem + b".png")
    shutil.copy(photos / "bad text.jpg", stem + b".jpg")
    frame = spark.createDataFrame([[stem + end] for end in (b".png", b".jpg", b".gif")], "b binary")
    good, damaged, absent = classify(frame, tiny, frame.b.cast("string")).collect()
    assert good.predictions == Classifier(tiny).classify_image(photos / "0.png", 5)
    assert "not an image" in damaged.error
    assert "No such file" in absent.error


def test_two_models_in_one_job(files, photos, tiny):
    single, wide = (Classifier(tiny, dtype=dtype) for dtype in FLOATS)
    first = classify(files, single, top_k=None)
    with pytest.raises(ValueError, match="two columns named 'predictions'; give a prefix"):
        classify(first, wide)
    both = classify(first, wide, top_k=None, prefix="wide_").cache()
    assert_as_alone(both, photos, "predictions", single.classify_image)
    assert_as_alone(both, photos, "wide_predictions", wide.classify_image, "wide_error")


def test_embeddings(files, photos, tiny):
    local = Predictor(tiny, dtype="float64")
    frame = predict(files, local, "content")
    assert_as_alone(frame, photos, "logits", lambda path: local.predict_image(path)[0][0].tolist())


def test_a_detector(files, photos, tmp_path):
    folder = recorded("detr", tmp_path / "detr")[0]
    local = ObjectDetector(folder, dtype="float64")
    shutil.rmtree(folder)
    few = files.where(files.path.rlike("/(1|7|bad text)[.]"))
    rows = sorted(detect(few, local, threshold=0).select("path", "detections", "error").collect())
    expected = [local.detect_objects(photos / name, 0) for name in ("1.png", "7.png")]
    assert all(expected)
    assert [row.detections for row in rows] == [*expected, None]
    assert [row.error is None for row in rows] == [True, True, False]


def test_the_model_runs_once_however_its_results_are_used(files, tiny, capsys):
    frame = classify(files, tiny)
    good = frame.where(frame.error.isNull() & (frame.predictions[0].probability > 0))
    good.select("path", "predictions").explain()
    assert capsys.readouterr().out.count("ArrowEvalPython") == 1


def test_a_stream(spark, files, photos, tiny, tmp_path):
    local = Classifier(tiny)
    stream = spark.readStream.format("binaryFile").schema(files.schema).load(str(photos))
    writer = classify(stream, local, top_k=None).drop("content").writeStream
    writer.option("checkpointLocation", str(tmp_path / "state")).trigger(availableNow=True)
    writer.start(str(tmp_path / "results")).awaitTermination()
    results = spark.read.parquet(str(tmp_path / "results"))
    assert_as_alone(results, photos, "predictions", local.classify_image)


def test_mistakes_are_refused_on_the_driver(spark, files, photos, tiny):
    with pytest.raises(ValueError, match="top_k must be at least 1"):
        classify(files, tiny, top_k=0)
    with pytest.raises(ValueError, match="threshold must be from 0 to 1"):
        detect(files, tiny, threshold=50)
    with pytest.raises(TypeError, match="give dtype to Classifier"):
        classify(files, Classifier(tiny), dtype="float64")
    with pytest.raises(TypeError, match="expected a Classifier"):
        classify(files, Predictor(tiny))
    with pytest.raises(ValueError, match="preprocess"):
        classify(files, nd.exp, inputs=[nd.DataDesc("x", (None, 3))], scores="logits")
    with pytest.raises(TypeError, match="binaryFile"):
        classify(spark.read.format("image").load(str(photos)), tiny, "image")
