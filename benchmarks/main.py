"""Runs the benchmarks and prints them as Markdown. `make bench` sets up the peers first."""

import environment

# isort: split
import argparse
import pkgutil
import re
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numexpr
import numpy as np
import threadpoolctl  # type: ignore[import-untyped]
import torch

import ndbridge as nd
import record
import report
from catalogue import ROWS
from machine import Limits
from operands import SIZES

# Each group's title, and what runs it. A module is imported only if its group runs, since some
# peers take many seconds to import.
GROUPS = {
    "everyday": ("Every function", "everyday:everyday"),
    "small": ("Single small calls", "arrays:small"),
    "elementwise": ("Elementwise operations and reductions", "arrays:elementwise"),
    "matmul": ("Matrix products", "arrays:matmul"),
    "solvers": ("Cholesky, solve, inv and QR", "linear_algebra:solvers"),
    "spectral": ("eigh and SVD", "linear_algebra:spectral"),
    "stacks": ("Stacks of small matrices", "linear_algebra:stacks"),
    "fft": ("Fourier transforms", "fourier:transforms"),
    "special": ("Special functions", "special_functions:special"),
    "fused": ("A compiled chain", "arrays:fused"),
    "functions": ("Whole functions, compiled", "functions:functions"),
    "loops": ("Loops", "loops:loops"),
    "transforms": ("Gradients, vmap and Jacobians", "loops:transforms"),
    "resnets": ("ResNets", "models:resnets"),
    "resnets-from-onnx": ("ResNets from ONNX", "models:resnets_from_onnx"),
    "other-models": ("MobileNetV3, ViT and MiniLM", "models:other_models"),
    "families": ("Model families", "families:families"),
    "varied-texts": ("Texts of varied lengths", "varied_shapes:texts"),
    "varied-images": ("Images of varied sizes", "varied_shapes:images"),
    "folder": ("A folder of photographs", "workflows:folder"),
    "start": ("Starting", "workflows:start"),
    "training": ("Training steps", "training:training"),
    "scaling": ("Ten times the work", "scaling:tenfold"),
    "growth": ("Peak memory for ten times the elements", "growth:peak_memory"),
}
# These are timed beside ndbridge itself, so they have no place among the peers' figures.
UNRECORDED = ("scaling", "growth")
PEERS = ("numpy", "scipy", "torch", "numba", "numexpr", "onnxruntime", "openvino", "pillow")


def _kernels() -> Iterator[str]:
    """What each peer has chosen for this processor."""
    targets = np.lib.introspect.opt_func_info("^exp$", "float64")["exp"]
    yield f"NumPy's loops: {targets['dd']['current']}."
    blas = re.findall(r"BLAS_INFO=(\w+)", torch.__config__.show())
    yield f"PyTorch's loops: {torch.backends.cpu.get_cpu_capability()}; BLAS: {', '.join(blas)}."
    for pool in threadpoolctl.threadpool_info():
        facts = [pool["prefix"], pool["version"], pool.get("architecture")]
        yield f"{' '.join(filter(None, facts))}: {pool['num_threads']} threads."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of: {', '.join(GROUPS)}")
    parser.add_argument("--record", action="store_true", help="write the figures into docs/")
    picks = parser.add_argument_group("everyday", "With either, a row shows every peer's time.")
    picks.add_argument("--only", type=re.compile, metavar="REGEX", help="the rows that contain it")
    picks.add_argument("--size", type=int, choices=SIZES, action="append", help="about so many")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group is named {min(unknown)!r}")
    picked = bool(options.only or options.size)
    if picked and "everyday" not in options.groups:
        parser.error("--only and --size pick from the group everyday, so name it")
    if options.only and options.record:
        parser.error("--record takes whole groups, so it cannot go with --only")
    if options.only and not any(options.only.search(row.work) for row in ROWS):
        parser.error(f"no row contains {options.only.pattern!r}")

    warnings.simplefilter("ignore")
    groups = {name: pkgutil.resolve_name(GROUPS[name][1]) for name in options.groups or GROUPS}
    if "everyday" in groups:
        groups["everyday"] = partial(groups["everyday"], options.only, options.size)
    threads = nd.get_num_threads()
    torch.set_num_threads(threads)
    numexpr.set_num_threads(threads)
    threadpoolctl.threadpool_limits(threads)
    limits = Limits(threads)
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    print(f"{' '.join(processor)}, {nd.isa()}, {threads} threads.")
    if not picked:
        print(
            f"FMA peak {limits.flops('float32') / 1e9:.0f} GFLOP/s in float32; memory "
            f"{limits.bandwidth(2**30) / 1e9:.0f} GB/s."
        )
    print(", ".join(f"{peer} {version(peer)}" for peer in PEERS) + ".")
    print(*_kernels(), environment.SUMMARY, sep="\n")

    for group, run in groups.items():
        print(f"\n### {group}\n\n{report.HEADER}")
        series: dict[str, list[report.Result]] = {}
        for result in run():
            print(report.row(result, limits, every_peer=picked), flush=True)
            title = ", ".join(filter(None, [GROUPS[group][0], result.series]))
            series.setdefault(title + record.AVX2 * environment.HELD_TO_AVX2, []).append(result)
        for title, results in series.items():
            print(f"\n{title}: {report.summary(results)}")
        if options.record and group not in UNRECORDED:
            record.update(series)


if __name__ == "__main__":
    main()
