"""pickle and copy give independent, writable arrays with the same bits."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import ndbridge as nd
from support import DTYPES, assert_same, run_python


def pickled(protocol):
    return lambda value: pickle.loads(pickle.dumps(value, protocol))


def out_of_band(value):
    buffers = []
    return pickle.loads(pickle.dumps(value, 5, buffer_callback=buffers.append), buffers=buffers)


DEEP = {f"protocol {number}": pickled(number) for number in range(pickle.HIGHEST_PROTOCOL + 1)}
DEEP |= {"out of band": out_of_band, "deepcopy": copy.deepcopy}
ALL = DEEP | {"copy": copy.copy}


@pytest.mark.parametrize("way", ALL)
@given(
    values=hnp.arrays(st.sampled_from(DTYPES), hnp.array_shapes(min_dims=0, min_side=0)),
    view=st.sampled_from([np.asarray, np.transpose, lambda a: np.broadcast_to(a, (2, *a.shape))]),
)
def test_duplicates(way, values, view):
    source = view(values)
    duplicate = ALL[way](nd.asarray(source))
    assert_same(duplicate, source)
    assert np.asarray(duplicate).tobytes() == source.tobytes()
    assert np.asarray(duplicate).flags.writeable
    assert not np.shares_memory(duplicate, source)


@pytest.mark.parametrize("way", DEEP)
def test_one_array_in_two_places_stays_one(way):
    array = nd.ones(2)
    first, second = DEEP[way]([array, array])
    assert first is second is not array


@pytest.mark.parametrize("way", ALL)
def test_a_duplicate_holds_its_own_size_and_no_more(way):
    array = nd.ones(1000)
    before = nd.live_bytes()
    duplicate = ALL[way](array[::2])
    assert nd.live_bytes() == before + 4000
    del duplicate
    assert nd.live_bytes() == before


def test_protocol_5_hands_out_the_arrays_own_memory():
    array, buffers = nd.ones(10_000), []
    assert len(pickle.dumps(array, 5, buffer_callback=buffers.append)) < 200
    assert np.shares_memory(np.asarray(buffers[0]), array)


def test_another_process_reads_a_pickle():
    data = pickle.dumps(nd.asarray([0.1, -0.0]))
    result = run_python(f"import pickle; print(pickle.loads({data!r}).tolist())")
    assert result.stdout == "[0.1, -0.0]\n"


def test_a_traced_array_can_be_copied_but_not_pickled():
    def bumped(x):
        y = copy.deepcopy(x)
        y += 1
        return x + y

    assert nd.compile(bumped)(nd.ones(2)).tolist() == [3, 3]
    with pytest.raises(nd.TraceError, match="pickled"):
        nd.compile(pickle.dumps)(nd.ones(2))
