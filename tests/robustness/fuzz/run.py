"""Runs each fuzzer in turn for a given CPU time, and fails if any finds something.

Everything is under build/fuzz: a corpus for each fuzzer, which later runs carry on from, its log,
and each input that it failed on. After a failure a fuzzer starts again.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import seeds

from support import ROOT
from support.jdks import JAR, JDKS, joined

HERE, WORK = Path(__file__).parent, ROOT / "build" / "fuzz"
JAZZER = "0.30.0"
SETTINGS = {
    "NDBRIDGE_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ASAN_OPTIONS": "allocator_may_return_null=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


class Fuzzer(NamedTuple):
    command: Callable
    seeds: Callable
    longest_input: int


def python(target):
    """It restarts now and then, since instrumented code leaks its way up to the memory cap."""
    return lambda: [sys.executable, HERE / "python_targets.py", target, "-runs=200000"]


def native(target):
    def command():
        build, clang = WORK / "native", os.environ | {"CC": "clang", "CXX": "clang++"}
        subprocess.run(["cmake", "-G", "Ninja", "-S", HERE, "-B", build], env=clang, check=True)
        subprocess.run(["cmake", "--build", build, "--target", target], check=True)
        return [build / target]

    return command


def java(target):
    def command():
        jazzer = WORK / "java" / f"jazzer-{JAZZER}.jar"
        api = jazzer.with_name(f"jazzer-api-{JAZZER}.jar")
        for jar in (each for each in (jazzer, api) if not each.exists()):
            artifact = f"-Dartifact=com.code-intelligence:{jar.stem.rpartition('-')[0]}:{JAZZER}"
            place = f"-DoutputDirectory={jar.parent}"
            subprocess.run(["mvn", "--quiet", "dependency:copy", artifact, place], check=True)
        # A copy, so that a new installation does not change it under the fuzzer.
        jar = shutil.copy(JAR, jazzer.parent)
        classes = JDKS[0].compile(HERE.glob("java/*.java"), jazzer.with_name("classes"))
        return [
            *(JDKS[0].home / "bin/java", "-Xmx256m", "-cp", joined([jazzer, api, jar, classes])),
            *("com.code_intelligence.jazzer.Jazzer", f"--target_class=org.ndbridge.{target}"),
            *("--instrumentation_includes=org.ndbridge.**", f"--reproducer_path={classes}"),
        ]

    return command


FUZZERS = {
    "programs": Fuzzer(native("fuzz_programs"), seeds.programs, 3000),
    "scripts": Fuzzer(native("fuzz_scripts"), seeds.scripts, 6000),
    "params": Fuzzer(python("arrays"), seeds.params, 2048),
    "graphs": Fuzzer(python("graphs"), seeds.graphs, 16384),
    "npy-native": Fuzzer(native("fuzz_npy"), seeds.npy, 512),
    "npy-python": Fuzzer(python("arrays"), seeds.npy_and_npz, 1024),
    "npy-java": Fuzzer(java("FuzzArrays"), seeds.npy_and_npz, 1024),
    "tiff": Fuzzer(native("fuzz_tiff"), seeds.tiffs, 8192),
    "exif-python": Fuzzer(python("exif"), seeds.exif, 512),
    "exif-java": Fuzzer(java("infer.FuzzExif"), seeds.images, 2048),
}


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_once(command, log, seconds, environment):
    """The CPU time used. libFuzzer's own limit is on the clock, which counts other work too."""
    process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
    used = 0
    try:
        while process.poll() is None:
            if (used := cpu_seconds(process)) >= seconds:
                process.send_signal(signal.SIGINT)
            time.sleep(1)
    finally:
        process.kill()
    return used


def fuzz(name, seconds):
    """Whether it found nothing."""
    fuzzer, folder = FUZZERS[name], WORK / name
    corpus, findings = folder / "corpus", folder / "findings"
    for each in (corpus, findings):
        each.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(fuzzer.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    command = [
        *fuzzer.command(),
        *(f"-max_len={fuzzer.longest_input}", f"-artifact_prefix={findings}/"),
        *("-timeout=600", "-report_slow_units=600", "-print_funcs=0", "-print_final_stats=1"),
        corpus,
    ]
    used = 0
    with (folder / "log").open("w") as log, tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        environment = os.environ | SETTINGS | {"FINDINGS": str(findings), "SCRATCH": scratch}
        while used < seconds:
            used += max(run_once(command, log, seconds - used, environment), 1)
    # Interrupted inside Python, Atheris prints no total, so each start's progress counts too.
    starts = (folder / "log").read_bytes().split(b"INFO: Seed:")
    counts = (re.findall(rb"(?m)(?:^#|number_of_executed_units: +)(\d+)", log) for log in starts)
    runs = sum(max(map(int, each), default=0) for each in counts)
    found = len(list(findings.iterdir()))
    print(f"{name}: {used:.0f} CPU seconds, {runs:,} runs, {found} in {findings}", flush=True)
    return runs > 0 and not found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(FUZZERS)}; all by default")
    parser.add_argument("--seconds", type=int, default=600, help="of CPU time for each")
    options = parser.parse_args()
    clean = [fuzz(name, options.seconds) for name in options.names or FUZZERS]
    sys.exit(not all(clean))
