"""The engine checks the tape or the script that a caller gives it."""

import pytest

import ndbridge as nd
from ndbridge._core._array import tape_gradients
from ndbridge._core.table import internal


@pytest.mark.parametrize(
    ("step", "output", "error", "message"),
    [
        (("nothing", {}, [0], 1, 1), 1, ValueError, "no gradient rule is called"),
        (("exp", {}, [1], 1, 1), 1, ValueError, "reads value 1 before it has one"),
        (("exp", {}, [0], 0, 1), 1, ValueError, "out of order"),
        (("exp", {}, [0], 1, 9), 1, ValueError, "too few values"),
        (("exp", {}, [0], 1, 1), 1, ValueError, "results of the wrong types"),
        (("multiply", {}, [0], 1, 1), 1, ValueError, "at least 2 operands"),
        (("sum", {"axes": (0,)}, [0], 1, 1), 2, ValueError, "reads value 2"),
        (("sum", {"axes": (0,)}, [0], 1, 1), 0, TypeError, "one float"),
        ((lambda *_: [], {}, [0], 1, 1), 1, ValueError, "wrong number of gradients"),
        ((lambda *_: [nd.ones(3)], {}, [0], 1, 1), 1, ValueError, "for an operand of"),
        ((lambda *_: 1 / 0, {}, [0], 1, 1), 1, ZeroDivisionError, "division"),
    ],
)
def test_a_wrong_step_is_refused(step, output, error, message):
    with pytest.raises(error, match=message):
        tape_gradients([nd.ones(2), nd.asarray(2.0)], 1, [step], output)


SCRIPT = "script\ninput x float64[2]\ninput n int64[]\ny float64[2] = exp x\noutput y float64[2]\n"


@pytest.mark.parametrize(
    ("argnums", "uses", "cotangents", "error", "message"),
    [
        ([2], [0], [[1.0, 1.0]], ValueError, "there are 2 arrays"),
        ([0, 0], [0], [[1.0, 1.0]], ValueError, "chosen twice"),
        ([1], [0], [[1.0, 1.0]], TypeError, "with respect to floats"),
        ([0], [4], [[1.0, 1.0]], ValueError, "from 0 to 3"),
        ([0], [0], [], ValueError, "a cotangent for each"),
        ([0], [], [], ValueError, "a use for each"),
        ([0], [0], [[1.0]], ValueError, "has a cotangent of"),
    ],
)
def test_wrong_arguments_for_a_script_are_refused(argnums, uses, cotangents, error, message):
    with pytest.raises(error, match=message):
        internal.vjp(SCRIPT, [nd.ones(2), nd.asarray(1)], (), argnums, uses, cotangents)


def test_a_script_s_gradient_needs_one_float():
    with pytest.raises(TypeError, match="one float"):
        internal.value_and_grad(SCRIPT, [nd.ones(2), nd.asarray(1)], (), [0])
