"""Run by a driver that has only pyspark-client."""

import numpy as np
import pyspark
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

import ndbridge as nd
from ndbridge.infer.spark import predict

assert not hasattr(pyspark, "SparkContext")
spark = SparkSession.builder.getOrCreate()

# The first is sent as a .ndb file, and the second as a pickle.
arrays = spark.createDataFrame([([1.0, 2.0],), ([3.0],), (None,)], "x array<double>")
for length, expected in (2, [3.0, None, None]), (None, [3.0, 3.0, None]):
    inputs = [nd.DataDesc("x", (None, length))]
    rows = predict(arrays, lambda x: {"y": x.sum(1)}, inputs=inputs).collect()
    assert [row.y for row in rows] == expected, rows
    assert [row.error is None for row in rows] == [y is not None for y in expected], rows

vectors = spark.createDataFrame([(Vectors.dense(4, 9),), (Vectors.sparse(2, {1: 2}),)], ["x"])
rows = predict(vectors, lambda x: {"y": nd.sqrt(x)}, inputs=[nd.DataDesc("x", (None, 2))]).collect()
assert [row.y for row in rows] == np.sqrt([[4, 9], [0, 2]]).tolist(), rows
