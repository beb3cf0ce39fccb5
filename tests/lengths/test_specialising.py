"""One file at many sizes: its cache, its limits and its constants."""

import gc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same


def test_threads_share_a_model_at_more_sizes_than_it_keeps(saved, rng):
    weights = nd.asarray(rng.standard_normal((40, 40)))

    def function(x):
        y = x @ weights
        return y[y[:, 0] > 0].sum(axis=0) / len(x)

    model, x = saved(function, x=(None, 40)), nd.asarray(rng.standard_normal((200, 40)))
    lengths = rng.integers(1, 200, 600).tolist()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda length: model(x[:length])[0], lengths))
    for length, result in zip(lengths, results, strict=True):
        assert_same(result, function(x[:length]))


def test_what_is_kept_for_each_size_is_bounded(saved):
    model = saved(lambda x: (x * nd.sin(nd.arange(len(x)) * 1.0)).sum(), x=(None,))
    x = nd.ones(1 << 20)
    gc.collect()
    before = nd.live_bytes()
    for less in range(24):  # each has a table of 8 MiB
        model(x[less:])
    assert nd.live_bytes() - before <= 72 << 20


def test_sizes_share_their_weights(saved, rng):
    weights = nd.asarray(rng.standard_normal((300, 300)))
    model = saved(lambda x: (x @ weights).max(axis=1), x=(None, None, 300))
    model(nd.ones((2, 9, 300)))
    gc.collect()
    before = nd.live_bytes()
    for length in range(1, 30):
        model(nd.ones((1, length, 300)))
    assert nd.live_bytes() - before < weights.nbytes


def test_a_constant_is_stored_once(saved, rng, tmp_path):
    table = nd.asarray(rng.standard_normal((50, 1000)))
    saved(lambda x: x + nd.broadcast_to(table, (len(x), 50, 1000)), x=(None, 1, 1000))
    with zipfile.ZipFile(tmp_path / "saved.ndb") as archive:
        assert sum(entry.file_size for entry in archive.infolist()) < 1.02 * table.nbytes


def test_a_size_past_the_limits_is_refused_and_the_model_goes_on(saved):
    model = saved(lambda x: (x[:, None] * x).sum(), x=(None,))
    with pytest.raises(ValueError, match="for these lengths"):
        model(np.ones(1 << 19))
    assert model(np.ones(3))[0].item() == 9


@pytest.mark.parametrize("count", [-1, 1 << 50])
def test_a_length_from_an_input_is_checked(count, saved):
    model = saved(lambda n: nd.ones(n).sum(), n=((), "int64"))
    assert model(np.int64(5))[0].item() == 5
    with pytest.raises((ValueError, MemoryError)):
        model(np.int64(count))
