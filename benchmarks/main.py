"""Runs the benchmarks and prints them as Markdown. `make bench` sets up the peers first."""

import environment

# isort: split
import argparse
import pkgutil
import re
import statistics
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
import report
from catalogue import ROWS
from machine import Limits
from operands import SIZES

# A module is imported only if its group runs, since some peers take many seconds to import.
GROUPS = {
    "resnets": "models:resnets",
    "resnets-from-onnx": "models:resnets_from_onnx",
    "other-models": "models:other_models",
    "families": "families:families",
    "varied-texts": "varied_shapes:texts",
    "varied-images": "varied_shapes:images",
    "folder": "workflows:folder",
    "start": "workflows:start",
    "training": "training:training",
    "fused": "arrays:fused",
    "functions": "functions:functions",
    "loops": "loops:loops",
    "transforms": "loops:transforms",
    "small": "arrays:small",
    "matmul": "arrays:matmul",
    "elementwise": "arrays:elementwise",
    "everyday": "everyday:everyday",
    "scaling": "scaling:tenfold",
}
# Too many rows for the chart, which shows their geometric mean.
SUMMARISED = ("families", "functions", "matmul", "elementwise", "everyday")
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
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    picks = parser.add_argument_group("everyday", "With either, a row shows every peer's time.")
    picks.add_argument("--only", type=re.compile, metavar="REGEX", help="the rows that contain it")
    picks.add_argument("--size", type=int, choices=SIZES, action="append", help="about so many")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group is named {min(unknown)!r}")
    picked = bool(options.only or options.size)
    if picked and "everyday" not in options.groups:
        parser.error("--only and --size pick from the group everyday, so name it")
    if options.only and not any(options.only.search(row.work) for row in ROWS):
        parser.error(f"no row contains {options.only.pattern!r}")

    warnings.simplefilter("ignore")
    groups = {name: pkgutil.resolve_name(GROUPS[name]) for name in options.groups or GROUPS}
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

    bars = {}
    for group, run in groups.items():
        print(f"\n### {group}\n\n{report.HEADER}")
        results = []
        for result in run():
            print(report.row(result, limits, every_peer=picked), flush=True)
            results.append(result)
        if group in SUMMARISED:
            for series in dict.fromkeys(each.series for each in results):
                title = ", ".join(filter(None, [group, series]))
                cases = [each for each in results if each.series == series]
                print(f"\n{title}: {report.summary(cases)}")
                mean = statistics.geometric_mean(each.ratio for each in cases)
                bars[f"{title}, mean of {len(cases)} cases"] = mean
        elif group not in ("resnets-from-onnx", "scaling"):
            bars |= {f"{each.work} {each.dtype} ({each.peer})": each.ratio for each in results}
    if options.chart:
        report.draw_chart(bars, options.chart)


if __name__ == "__main__":
    main()
