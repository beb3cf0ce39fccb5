"""What was saved comes back in the same form and order, bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import ndbridge as nd
from support import DTYPES, assert_same, assert_same_bits, run_python

COLLECTIONS = ["npz", "safetensors", "params"]
FORMATS = ["npy", *COLLECTIONS]

arrays = hnp.arrays(st.sampled_from(DTYPES), hnp.array_shapes(min_dims=0, min_side=0, max_side=4))
names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trip")


def round_trip(folder, suffix, value):
    nd.save(folder / f"saved.{suffix}", value)
    return nd.load(folder / f"saved.{suffix}")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_keeps_every_bit(folder, rng, suffix, dtype):
    noise = rng.integers(0, 2 if dtype == "bool" else 256, (64, 64), dtype=np.uint8).view(dtype)
    loaded = round_trip(folder, suffix, nd.asarray(noise))
    assert_same_bits(loaded, noise)
    loaded[0, 0] = 1
    assert loaded[0, 0].item() == 1


@pytest.mark.parametrize("suffix", FORMATS)
@given(array=arrays, transposed=st.booleans())
def test_one_array(folder, suffix, array, transposed):
    array = array.T if transposed else array
    assert_same_bits(round_trip(folder, suffix, nd.asarray(array)), array)


@pytest.mark.parametrize("suffix", COLLECTIONS)
@given(items=st.lists(arrays, max_size=3))
def test_list(folder, suffix, items):
    loaded = round_trip(folder, suffix, list(map(nd.asarray, items)))
    assert type(loaded) is list
    for actual, expected in zip(loaded, items, strict=True):
        assert_same_bits(actual, expected)


@pytest.mark.parametrize("suffix", COLLECTIONS)
@given(items=st.dictionaries(names, arrays, max_size=3))
def test_dict(folder, suffix, items):
    loaded = round_trip(folder, suffix, items)
    assert type(loaded) is dict
    assert list(loaded) == list(items)
    for name, expected in items.items():
        assert_same_bits(loaded[name], expected)


@pytest.mark.parametrize("suffix", COLLECTIONS)
def test_a_long_list_keeps_its_order(folder, suffix):
    loaded = round_trip(folder, suffix, tuple(nd.full(1, number) for number in range(120)))
    assert [array.item() for array in loaded] == list(range(120))


@pytest.mark.parametrize("suffix", COLLECTIONS)
@pytest.mark.parametrize(
    "keys", [[], ["arr_0"], ["arr_0", "arr_1"], ["a.npy", "a", "", "b/", "../c", "d\\e", "é\n"]]
)
def test_a_dict_stays_a_dict_whatever_its_names(folder, suffix, keys):
    loaded = round_trip(folder, suffix, {key: number for number, key in enumerate(keys)})
    assert [(array.item(), key) for key, array in loaded.items()] == list(enumerate(keys))


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, ::2],
        lambda a: a.reshape(2, -1)[:, ::-1],
        lambda a: np.broadcast_to(a[0], (3, *a.shape)),
    ],
)
def test_views_larger_than_a_piece(folder, rng, suffix, view):
    expected = view(rng.random((602, 701)))
    assert_same(round_trip(folder, suffix, nd.asarray(expected)), expected)


def test_a_header_length_that_equals_the_params_signature(folder):
    header = b'{"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}'.ljust(0x112)
    (folder / "odd").write_bytes((0x112).to_bytes(8, "little") + header + b"\7")
    assert nd.load(folder / "odd")["a"].tolist() == [7]


@pytest.mark.parametrize("suffix", FORMATS)
def test_content_decides_the_format(folder, suffix):
    nd.save(str(folder / f"a.{suffix.upper()}"), nd.arange(3))
    for name in ("weights", "wrong.npy", "wrong.params"):
        (folder / name).write_bytes((folder / f"a.{suffix.upper()}").read_bytes())
        assert_same(nd.load(str(folder / name)), np.arange(3))


def test_readers_are_imported_on_first_use():
    run_python("""
        import sys
        import cffi, numpy
        before = set(sys.modules)
        import ndbridge
        assert not {"zipfile", "json", "safetensors"} & (set(sys.modules) - before)
    """)
