import threading

import jpype
import numpy as np
import pytest

import ndbridge as nd
from jvm.bridge.in_jvm.java import JavaArray, Probe, lang, nothing_leaks
from ndbridge import jvm
from support import FLOATS, assert_same, assert_same_bits

# Kept, or Java's collector would free its programs during a count of live bytes.
COMPILED = nd.compile(lambda x, y: x * y + 0.1)


def failure_on_a_java_thread(f):
    with pytest.raises(jpype.JClass("java.util.concurrent.ExecutionException")) as caught:
        Probe.onThreads(jvm.function(f), 1, 1)
    return caught.value.getCause()


@pytest.mark.parametrize("dtype", FLOATS)
def test_results_keep_their_bits(dtype, rng):
    a, b = rng.standard_normal((2, 3, 4)).astype(dtype)
    for f in [lambda x, y: x * y + 0.1, COMPILED]:
        assert_same_bits(jvm.from_java(jvm.function(f).apply(a, b)), a * b + 0.1)


def test_any_number_of_results_of_any_kind():
    f = jvm.function(lambda x: (x, np.float32(2), 0.1, JavaArray.arange(2)))
    expected = [np.ones(2), np.float32(2), np.float64(0.1), np.arange(2)]
    for result, wanted in zip(jvm.from_java(f.applyAll(nd.ones(2))), expected, strict=True):
        assert_same(result, wanted)
    with pytest.raises(lang.RuntimeException, match="4 results; call applyAll"):
        f.apply(nd.ones(2))
    assert len(jvm.function(lambda: 1.0).applyAll()) == 1


def test_inputs_are_shared_and_may_be_kept():
    kept, given = [], JavaArray.zeros(2)
    jvm.function(lambda x: kept.append(x.set(3)) or x).apply(given).close()
    assert list(given.toFloat64Array()) == [3, 3]
    given.close()
    assert kept.pop().tolist() == [3, 3]


def test_many_java_threads():
    threads = set()

    def square(x):
        threads.add(threading.get_ident())
        return x * x

    with nothing_leaks():
        results = Probe.onThreads(jvm.function(square), 16, 400)
    assert list(results) == [each * each for each in range(400)]
    assert len(threads - {threading.get_ident()}) > 1


def test_java_holds_the_only_reference():
    functions = jpype.JClass("java.util.ArrayList")()
    functions.add(jvm.function(lambda x: x + 1))
    lang.System.gc()
    assert list(Probe.onThreads(functions.get(0), 2, 2)) == [1, 2]
    assert functions.get(0).apply(nd.ones(1)).toFloat64Scalar() == 2
    assert functions.contains(functions.get(0))


def test_an_error_brings_its_text_and_traceback():
    def picky(x):
        scratch = nd.ones(1000)
        raise ValueError(f"größe {scratch.size} 😀 \udcff")

    with nothing_leaks():
        message = str(failure_on_a_java_thread(picky).getMessage())
    assert message.startswith("ValueError: größe 1000 😀 \\udcff\nTraceback")
    assert f'{__file__}", line' in message
    assert "in picky" in message


def test_other_failures():
    def leave(x):
        raise SystemExit("enough")

    for f, text in [
        (leave, "SystemExit: enough"),
        (lambda x: None, "returned None"),
        (lambda x: "text", "cannot make an array"),
        (lambda: 1, "takes 0 positional arguments"),
    ]:
        assert text in str(failure_on_a_java_thread(f).getMessage())
    cause = failure_on_a_java_thread(lambda x: JavaArray.ones(2).reshape(3)).getCause()
    assert isinstance(cause, lang.IllegalArgumentException)
    with pytest.raises(lang.RuntimeException, match="is null"):
        jvm.function(abs).apply(JavaArray[1])
    with pytest.raises(TypeError, match="takes a callable"):
        jvm.function(3)


def test_ctrl_c_inside_a_function_comes_back_as_itself():
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jvm.function(interrupted).apply()
