"""The examples and the manual."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyspark
import pytest
from pyarrow import parquet

import ndbridge as nd
from infer.spark import cluster
from ndbridge.infer import Classifier, DataDesc, Predictor
from support import ROOT
from support.jdks import JAR, JDKS
from support.pages import code_of

EXAMPLES = ROOT / "examples/spark"


def assert_as_alone(results, photos, classifier):
    rows = {Path(row["path"]).name: row for row in parquet.read_table(results).to_pylist()}
    assert sorted(rows) == sorted(path.name for path in photos.iterdir())
    for name, row in rows.items():
        if name.startswith("bad"):
            assert row["predictions"] is None
            assert row["error"]
        else:
            expected = [each._asdict() for each in classifier.classify_image(photos / name, 3)]
            assert (row["predictions"], row["error"]) == (expected, None)


def test_python_through_spark_connect(spark, photos, tiny, tmp_path):
    command = [sys.executable, EXAMPLES / "classify_images.py", tiny, photos, tmp_path / "results"]
    remote = os.environ | {"SPARK_REMOTE": cluster.connect_url(spark)}
    subprocess.run(command, env=remote, check=True)
    assert_as_alone(tmp_path / "results", photos, Classifier(tiny))


def test_a_driver_with_only_pyspark_client(spark, photos, tiny, tmp_path):
    client = f"pyspark-client=={pyspark.__version__}"
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "client"]
    subprocess.run([sys.executable, *install, client], check=True)
    remote = {"SPARK_REMOTE": cluster.connect_url(spark), "PYTHONPATH": str(tmp_path / "client")}
    for arguments in (
        [Path(__file__).with_name("from_a_client.py")],
        [EXAMPLES / "classify_images.py", tiny, photos, tmp_path / "results"],
    ):
        subprocess.run([sys.executable, *arguments], env=os.environ | remote, check=True)
    assert_as_alone(tmp_path / "results", photos, Classifier(tiny))


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """Held to the warnings of `make lint`, which has no Spark to compile against."""
    folder = tmp_path_factory.mktemp("app")
    strict = ["-Xlint:all,-path,-classfile", "-Xdoclint:all,-missing", "-Werror"]
    sources = [*EXAMPLES.glob("*.java"), Path(__file__).with_name("PredictOnSpark.java")]
    JDKS[0].compile([*strict, *sources], folder / "classes", [JAR, cluster.PYSPARK / "jars/*"])
    jar = [JDKS[0].home / "bin/jar", "-cf", folder / "app.jar", "-C", folder / "classes", "."]
    subprocess.run(jar, check=True)
    return folder / "app.jar"


@pytest.mark.parametrize(("dtype", "serializer"), [("float32", "Java"), ("float64", "Kryo")])
def test_java(app, photos, tiny, tmp_path, rng, dtype, serializer):
    weights = nd.asarray(rng.standard_normal((3, 4)), dtype=dtype)
    predictor = Predictor(lambda x: nd.tanh(x @ weights), inputs=[DataDesc("x", (None, 3), dtype)])
    predictor.save(tmp_path / "layer.ndb")
    classifier = Classifier(tiny, dtype=dtype)
    classifier.save(tmp_path / "tiny.ndb")
    x = rng.standard_normal((240, 3)).tolist()
    parquet.write_table(pa.table({"x": x}), tmp_path / "x.parquet")
    cluster.submit(
        *("--conf", f"spark.serializer=org.apache.spark.serializer.{serializer}Serializer"),
        *("--jars", JAR, "--class", "PredictOnSpark", app),
        *(tmp_path / "layer.ndb", tmp_path / "x.parquet", tmp_path / "y"),
        *(tmp_path / "tiny.ndb", photos, tmp_path / "results"),
    )
    assert_as_alone(tmp_path / "results", photos, classifier)

    rows = parquet.read_table(tmp_path / "y").to_pylist()
    (y,) = predictor.predict(nd.asarray(x, dtype=dtype))
    assert sorted((row["x"], row["y"]) for row in rows) == sorted(zip(x, y.tolist(), strict=True))
    instances = {(row["pid"], row["instance"]) for row in rows}
    assert len(instances) == len(dict(instances)) <= cluster.EXECUTORS
    assert {row["threads"] for row in rows} == {cluster.TASK_CPUS}


@pytest.mark.hub
def test_the_manual(spark):
    # Spark resolves a relative path in the folder where its JVM started.
    code = code_of(ROOT / "docs/spark.md").replace('"examples"', repr(str(ROOT / "examples")))
    exec(code, {})
