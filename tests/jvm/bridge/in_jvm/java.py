"""Starts the JVM that the checks in this folder share. test_in_jvm.py runs them."""

import contextlib
import gc
import os

import jpype

import ndbridge as nd
from ndbridge import jvm

jvm.start(classpath=os.environ["PROBE_CLASSES"], options=["-Xcheck:jni", "-XX:TieredStopAtLevel=1"])

Probe = jpype.JClass("Probe")
JavaArray, DType, Scope, Float32, Float64, Engine = (
    jpype.JClass(f"org.ndbridge.{name}")
    for name in ["NDArray", "DType", "Scope", "Float32", "Float64", "Engine"]
)
JavaPredictor = jpype.JClass("org.ndbridge.infer.Predictor")
JavaClassifier = jpype.JClass("org.ndbridge.infer.Classifier")
lang = jpype.JPackage("java.lang")


@contextlib.contextmanager
def nothing_leaks():
    """With no help from Java's collector."""
    gc.collect()
    before = nd.live_bytes()
    with Scope.open():
        yield
    gc.collect()
    assert nd.live_bytes() == Engine.liveBytes() == before, nd.live_bytes() - before
