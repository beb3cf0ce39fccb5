"""What this machine can do at best, as `limits.cpp` measures it."""

import os
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

import ndbridge as nd

_PROCESSOR = "haswell" if nd.isa() == "avx2" else "native"
_FLAGS = ["-std=c++20", "-O2", f"-march={_PROCESSOR}", "-ffp-contract=fast", "-pthread"]


class Limits:
    """Each is measured when first asked for."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._folder = tempfile.TemporaryDirectory()
        self._bandwidths: dict[float, float] = {}

    @cached_property
    def _command(self) -> list[str]:
        source, program = Path(__file__).with_name("limits.cpp"), f"{self._folder.name}/limits"
        subprocess.run([os.environ.get("CXX", "c++"), *_FLAGS, source, "-o", program], check=True)
        return [program, str(self._threads)]

    @cached_property
    def _single_flops(self) -> float:
        return float(subprocess.check_output(self._command))

    def flops(self, dtype: str) -> float:
        return self._single_flops / (2 if dtype == "float64" else 1)

    def bandwidth(self, traffic: float) -> float:
        """Bytes per second over this many bytes, of which the caches hold a part."""
        if traffic not in self._bandwidths:
            printed = subprocess.check_output([*self._command, f"{traffic:.0f}"])
            self._bandwidths[traffic] = float(printed)
        return self._bandwidths[traffic]
