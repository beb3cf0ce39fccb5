"""The engine checks the tape that a caller gives it."""

import pytest

import ndbridge as nd
from ndbridge._core._array import tape_gradients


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
