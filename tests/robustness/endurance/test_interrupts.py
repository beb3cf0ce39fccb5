"""Ctrl-C is never lost, leaks nothing large, and leaves a working process and the old file."""

import pytest

from support import run_python

# A timer stands in for the key, so that it strikes at every point of the work.
PRELUDE = """
import select, signal
import numpy as np, ndbridge as nd
from ndbridge.infer import DataDesc, Predictor

signal.signal(signal.SIGALRM, signal.default_int_handler)

def interrupt(work, times, seconds=0.002):
    for time in range(1, times + 1):
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds * time / times)
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                work()
            select.select([], [], [], 5)  # the timer reads zero just before its signal comes
            raise SystemExit("an interrupt was lost")
        except KeyboardInterrupt:
            pass
"""


def test_none_is_lost_among_small_ops():
    code = """
small = nd.ones(8)
interrupt(lambda: small + small, 200)
"""
    assert run_python(PRELUDE + code).stderr == ""


def test_the_result_of_an_interrupted_op_is_freed():
    code = """
large = nd.ones(2**21)
compiled = nd.compile(lambda x: nd.exp(x) + 1)
predictor = Predictor(nd.exp, inputs=[DataDesc("x", large.shape, nd.float64)])
for work in (lambda x: x + x, nd.exp, nd.cumulative_sum, compiled, predictor.predict):
    work(large)
    before = nd.live_bytes()
    interrupt(lambda: work(large), 10, seconds=0.0005)
    print(nd.live_bytes() - before)
"""
    assert run_python(PRELUDE + code).stdout.split() == ["0"] * 5


def test_a_trace_that_is_interrupted_at_any_call_leaves_the_function_usable():
    """The exception is kept, as a notebook keeps it, and with it every frame that it left."""
    code = """
import itertools, sys
weights, lengths = nd.full((3, 3), 2.0), itertools.count(1)
compiled = nd.compile(lambda x: nd.relu(x @ weights).sum())
gradient = nd.grad(lambda x: (x @ weights).sum())
gradient(weights)

def strike(frame, event, _):
    global countdown
    if event in ("call", "c_return") and (countdown := countdown - 1) == 0:
        raise KeyboardInterrupt

for function in (compiled, gradient):
    for countdown in itertools.count(1):
        x = nd.ones((next(lengths), 3))
        try:
            sys.setprofile(strike)
            function(x)
            sys.setprofile(None)
            if countdown > 0:
                break
        except KeyboardInterrupt as error:
            kept = error
        assert nd._core.recording.innermost() is None
print(compiled(nd.ones((2, 3))).item(), gradient(nd.ones((1, 3))).tolist())
"""
    assert run_python(PRELUDE + code).stdout == "36.0 [[6.0, 6.0, 6.0]]\n"


def test_none_is_lost_while_tracing():
    code = """
import itertools
weights, lengths = nd.full((3, 3), 2.0), itertools.count(1)
for transform in (nd.compile, nd.grad):
    function = transform(lambda x: nd.relu(x @ weights).sum())
    function(weights)
    interrupt(lambda: function(nd.ones((next(lengths), 3))), 200)
closing = nd.compile(lambda x: x * sum(any(n for n in (1, 2)) for _ in range(20)))
interrupt(lambda: closing(nd.ones(next(lengths))), 200)
"""
    assert run_python(PRELUDE + code).stderr == ""


def test_an_interrupted_classifier_answers_as_before(model):
    code = f"""
from ndbridge.infer import Classifier
classifier, image = Classifier({model!r}), np.ones((1500, 1500, 3), "uint8")
expected, before = classifier.classify_image(image), nd.live_bytes()
interrupt(lambda: classifier.classify_image(image), 20, seconds=0.004)
print(classifier.classify_image(image) == expected)
print(nd.live_bytes() - before < classifier.prepare_image(image).nbytes)
"""
    assert run_python(PRELUDE + code).stdout == "True\nTrue\n"


@pytest.mark.parametrize("suffix", ["npz", "safetensors", "ndb"])
def test_an_interrupted_save_leaves_a_whole_file_and_no_other(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    code = f"""
path, values = {str(path)!r}, nd.arange(50_000.0)
predictor = Predictor(lambda x: x + values, inputs=[DataDesc("x", (1,), nd.float64)])

def save():
    predictor.save(path) if path.endswith("ndb") else nd.save(path, values)

save()
whole = open(path, "rb").read()
for seconds in np.linspace(0.0001, 0.004, 40):
    interrupt(save, 1, seconds)
    assert open(path, "rb").read() == whole
"""
    run_python(PRELUDE + code)
    assert list(tmp_path.iterdir()) == [path]
