import gc

import numpy as np
import pytest

import ndbridge as nd
from support import run_python, workload


def test_nothing_is_left_after_results_and_failures():
    gc.collect()
    before = nd.live_bytes()
    workload.digests()
    with pytest.raises(ValueError, match="negative integer powers"):
        nd.full(10**5, 2) ** nd.full(10**5, -1)
    gc.collect()
    assert nd.live_bytes() == before


def test_live_bytes_counts_an_array_until_its_last_view_goes():
    gc.collect()
    before = nd.live_bytes()
    view, _borrowed = nd.empty(1000, dtype="float32")[:1], nd.asarray(np.ones(1000))
    assert nd.live_bytes() == before + 4000
    del view
    assert nd.live_bytes() == before


@pytest.mark.parametrize("size", [0, 1, 1000, 10**5, 10**6])
def test_new_arrays_are_aligned(size):
    assert np.asarray(nd.empty(size)).ctypes.data % 64 == 0


def test_the_cache_reuses_blocks_within_its_limit():
    run_python("""
        import numpy as np, ndbridge as nd

        def new_block(size):
            return np.asarray(nd.empty(size, dtype="uint8")).ctypes.data

        MIB = 2**20
        nd.set_cache_limit(10 * MIB)
        assert new_block(MIB) == new_block(MIB - 100)
        assert nd.cached_bytes() == MIB
        new_block(11 * MIB)
        assert nd.cached_bytes() == MIB
        for size in (2, 3, 4, 5):
            new_block(size * MIB)
        assert nd.cached_bytes() == 9 * MIB
        nd.set_cache_limit(6 * MIB)
        assert nd.cached_bytes() == 5 * MIB
        nd.set_cache_limit(0)
        assert nd.cached_bytes() == 0

        nd.set_cache_limit(1000 * MIB)
        [nd.empty(MIB // 8) for _ in range(300)]
        assert nd.cached_bytes() == 256 * MIB
    """)


def test_a_program_leaves_no_block_behind_for_each_shape():
    run_python("""
        import numpy as np, ndbridge as nd

        total = nd.compile(lambda x: nd.sort(x).sum())
        x = np.arange(2.0**20)
        for length in range(2**14, 2**20, 2**15):
            assert total(x[:length]) == x[:length].sum()
        assert nd.cached_bytes() < 3 * x.nbytes
    """)


def test_a_negative_cache_limit_is_refused():
    with pytest.raises(ValueError, match="cannot be negative"):
        nd.set_cache_limit(-1)


def test_an_index_past_32_bits():
    """Only the pages that are written become real."""
    flags = nd.empty(2**31 + 2, dtype="uint8")
    flags[:: 2**31] = nd.asarray([3, 4])
    assert (flags[2**31].item(), flags[:: 2**31].sum().item()) == (4, 7)


def test_a_finalizer_can_use_the_arrays_and_programs_of_its_dead_cycle():
    class Holder:
        def __del__(self):
            seen.append(self.double(self.array).tolist())

    seen, array, double = [], nd.ones(2), nd.compile(lambda x: 2 * x)
    double(array)
    holder = Holder()
    holder.array, holder.double, holder.cycle = array, double, holder
    del array, double, holder
    gc.collect()
    assert seen == [[2, 2]]
