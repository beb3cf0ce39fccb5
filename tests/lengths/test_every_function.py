"""Each row of the catalogue that makes arrays from arrays, saved once and run at three sizes."""

import re

import pytest

import ndbridge as nd
from support import assert_same
from support.catalogue import ROWS, operands

SIZES = [
    operands.SIZES[8],
    operands.Size("", 200, 14, (2, 2, 6, 10)),
    operands.Size("", 1024, 32, (3, 2, 16, 16)),
]
OPERANDS = list(map(operands.of_ndbridge, SIZES))
# A name that is no array, and the array that the saved function takes it from.
SOURCES = {
    "n": ("a", lambda a: a.size),
    "side": ("v", lambda v: v.size),
    "rng": ("i", lambda i: nd.random.Generator(i[0])),
}
# Python's or NumPy's values, unset memory, or a length that only the data makes right.
NOT_OF_ARRAYS = re.compile(r"foreign|listed|nested|pickle|np\.|empty|= chosen")
# The number of results, or of their axes, follows the lengths.
REFUSED = {"xp.unstack(m)", "list(v)", "list(m)"}


def names_in(code, given):
    words = re.findall(r"\w+", code)
    return given.names(" ".join([code, *(SOURCES[word][0] for word in words if word in SOURCES)]))


def leaves_of(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def gives_arrays(code):
    leaves = leaves_of(OPERANDS[0].answer(code))
    return all(isinstance(leaf, nd.NDArray) for leaf in leaves)


CODES = [row.work for row in ROWS if not NOT_OF_ARRAYS.search(row.work) and gives_arrays(row.work)]


@pytest.mark.parametrize("code", CODES)
def test_a_saved_call_gives_the_eager_bits(code, saved):
    sets = [names_in(code, given) for given in OPERANDS]
    words = re.findall(r'"[^"]*"|(?<![\w.])\w+', code)
    keys = {SOURCES[word][0] if word in SOURCES else word for word in words}
    keys = sorted(key for key in keys if isinstance(sets[0].get(key), nd.NDArray))

    def function(*arrays):
        names = sets[0] | {key: array.copy() for key, array in zip(keys, arrays, strict=True)}
        names |= {name: make(names[key]) for name, (key, make) in SOURCES.items() if name in words}
        statements, _, expression = code.rpartition("; ")
        exec(statements, names)
        return eval(expression, names)

    def pattern(key):
        axes = zip(*(names[key].shape for names in sets), strict=True)
        return tuple(axis[0] if len(set(axis)) == 1 else None for axis in axes)

    inputs = {key: (pattern(key), sets[0][key].dtype) for key in keys}
    if code in REFUSED:
        with pytest.raises(nd.TraceError, match="free length"):
            saved(function, **inputs)
        return
    model = saved(function, **inputs)
    # The smallest batch of images has one, which `squeeze` would remove.
    for names in sets[1:] if "squeeze" in code else sets:
        arrays = [names[key] for key in keys]
        for actual, expected in zip(model(*arrays), leaves_of(function(*arrays)), strict=True):
            assert_same(actual, expected)
