"""The tables that transforms keep."""

from support import run_python


def test_trimming_drops_the_tables():
    """In a process of its own, where nothing else allocates."""
    run_python("""
        import os
        from pathlib import Path

        import ndbridge as nd

        def resident_bytes():
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        x = nd.ones(1_000_003, nd.complex128)
        before = nd.fft.fft(x)
        nd.trim_memory("cpu")
        least = resident_bytes()
        for length in (1_000_033, 1_000_037):
            nd.fft.fft(x, length)
        nd.trim_memory("cpu")
        assert resident_bytes() < least + 2 * x.nbytes
        assert nd.array_equal(nd.fft.fft(x), before)
    """)
