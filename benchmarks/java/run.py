"""Runs the Java benchmarks, and prints how many times as fast as each peer ndbridge is."""

import environment

# isort: split
import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from importlib import resources
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from java_everyday import HEAP_OPTIONS, everyday, write_sources
from linear_model import write_linear_models
from resnet_onnx import MODEL, write_onnx

import ndbridge as nd
from ndbridge.infer import Classifier, Predictor
from operands import SIZES
from varied_inputs import MINILM, TEXTS, write_texts

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "build/benchmark-java"
WARM_UPS = 2
# These spend their time in Java, and the JVM takes seconds to compile ND4J's share.
WARM_UPS_FOR_SMALL_OPS = 16
ITERATIONS = 4
# The prediction's contenders take turns, so that the machine's moods fall on all of them alike.
PREDICTION_ROUNDS = 3
VARIED_ROUNDS = 7
ORDER = 1000  # of the matrices that are factored
TURNS_PER_SECOND = 400  # of --seconds
HEADER = "| Work | ndbridge in Java | Peer | Its time | Times as fast |\n|---|---|---|---|---|"
ND4J_OPTIONS = (
    # Or JavaCPP reads the process's size from /proc at every allocation.
    "-Dorg.bytedeco.javacpp.maxPhysicalBytes=0",
    "-Dorg.bytedeco.javacpp.maxBytes=0",
    # Each op leaves weak and phantom references, which cost G1 more.
    "-XX:+UseParallelGC",
)


def run(*command: str | Path) -> str:
    result = subprocess.run(command, cwd=WORK, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stdout + result.stderr)
    return result.stdout


def build(more_sources: Iterable[Path]) -> str:
    """Compiles the benchmarks, and gives their class path."""
    listing, classes = WORK / "classpath", WORK / "classes"
    extension = f"-{nd.isa()}" if nd.isa().startswith("avx") else ""
    settings = [f"-Dmdep.outputFile={listing}", f"-Dnd4j.extension={extension}"]
    run("mvn", "-B", "-f", HERE, "dependency:build-classpath", *settings)
    jar = resources.files("ndbridge.jvm") / "ndbridge.jar"
    classpath = os.pathsep.join([str(classes), str(jar), listing.read_text()])
    shutil.rmtree(classes, ignore_errors=True)
    processor = ["-processor", "org.openjdk.jmh.generators.BenchmarkProcessor"]
    run(
        "javac",
        "-cp",
        classpath,
        *processor,
        "-d",
        classes,
        *HERE.glob("bench/*.java"),
        *more_sources,
    )
    return classpath


def prepare_prediction() -> Callable[[], object]:
    """Writes the files that ResNet50.java reads, and gives the same call in Python."""
    Classifier(MODEL).save(WORK / "resnet50.ndb")
    write_onnx(WORK / "resnet50.onnx")
    classifier = Classifier(WORK / "resnet50.ndb")
    sample = classifier.prepare_image(ROOT / "examples/cat.png").copy()
    nd.save(WORK / "sample.npy", sample)
    by_class = sorted(classifier.classify(sample), key=lambda each: each.index)
    nd.save(WORK / "probabilities.npy", nd.asarray([each.probability for each in by_class]))
    return lambda: classifier.classify(sample, top_k=5)


class Timings:
    """The mean seconds per call in each iteration, by work and contender."""

    def __init__(self, classpath: str, seconds: float) -> None:
        self._classpath, self._seconds = classpath, seconds
        self._samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def measure_java(
        self, benchmark: str, warm_ups: int = WARM_UPS, jvm_options: Sequence[str] = ()
    ) -> None:
        """`benchmark` is a class, or its methods that start so. Forks inherit the options."""
        turn = f"{self._seconds * 1000:.0f}ms"
        options = (
            f"-bm avgt -tu s -f 1 -foe true -wi {warm_ups} -w {turn} -i {ITERATIONS} -r {turn}"
        )
        output = ["-rf", "json", "-rff", "jmh.json"]
        run(
            "java",
            *jvm_options,
            "-cp",
            self._classpath,
            "org.openjdk.jmh.Main",
            benchmark,
            *options.split(),
            *output,
        )
        for result in json.loads((WORK / "jmh.json").read_text()):
            work = result.get("params", {}).get("work", benchmark.partition(".")[0])
            contender = result["benchmark"].rpartition(".")[2]
            self._samples[work][contender] += result["primaryMetric"]["rawData"][0]

    def measure_in_turns(self, predict: Callable[[], object]) -> None:
        """Java and Python alternate call by call: JMH's forks lie too far apart to show 3%."""
        command, pipe = ["java", "-cp", self._classpath, "bench.OnRequest"], subprocess.PIPE
        with subprocess.Popen(command, cwd=WORK, stdin=pipe, stdout=pipe, bufsize=0) as java:
            assert java.stdin is not None
            assert java.stdout is not None
            for _ in range(round(TURNS_PER_SECOND * self._seconds)):
                java.stdin.write(b"\n")
                self._samples["turns"]["java"].append(float(java.stdout.readline()))
                predict()  # as in Java, the first call brings the weights back into cache
                start = time.perf_counter()
                predict()
                self._samples["turns"]["python"].append(time.perf_counter() - start)

    def medians(self) -> dict[str, dict[str, float]]:
        return {
            work: {name: statistics.median(times) for name, times in contenders.items()}
            for work, contenders in self._samples.items()
        }


def print_row(work: str, ours: float, peer: str, theirs: float) -> None:
    scale, unit = (1e6, "µs") if ours < 1e-4 else (1e3, "ms")
    times = [f"{seconds * scale:.2f} {unit}" for seconds in (ours, theirs)]
    print(f"| {work} | {times[0]} | {peer} | {times[1]} | {theirs / ours:.2f} |")


def report_one_row(classpath: str) -> None:
    write_linear_models(WORK)
    lines = map(
        str.split, run("java", *HEAP_OPTIONS, "-cp", classpath, "bench.OneRow").splitlines()
    )
    times = {(dtype, contender): float(seconds) for dtype, contender, seconds in lines}
    for dtype in "float32", "float64":
        theirs = min(times[dtype, "pinned"], times[dtype, "unpinned"])
        work = f"one row of 30 features, linear model, {dtype}"
        print_row(work, times[dtype, "ndbridge"], "ONNX Runtime", theirs)


def report_varied_lengths(classpath: str) -> None:
    """Each pass has a JVM of its own, and the contenders take turns."""
    model = hf_hub_download(*MINILM)
    Predictor(model).save(WORK / "minilm.ndb")
    write_texts(WORK / "texts.npz")
    java = "java", "-cp", classpath, "bench.VariedLengths"
    run(*java, model, "optimize")
    forms = (model,), ("optimized.onnx", "as-optimized")
    contenders = [("minilm.ndb",), *forms, *((*form, "no-patterns") for form in forms)]
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(VARIED_ROUNDS):
        rows = np.array([run(*java, *each).split() for each in contenders], float)
        np.testing.assert_allclose(rows[1:, 1:] - rows[0, 1:], 0, atol=1e-4)
        for own, row in zip(times, rows, strict=True):
            own.append(row[0])
    ours, *theirs = map(statistics.median, times)
    print_row(f"{TEXTS}, from a saved file", ours, "ONNX Runtime", min(theirs))


def report_linear_algebra(classpath: str) -> None:
    """Each library has a JVM of its own."""

    def measure(library: str, *options: str) -> dict[str, list[float]]:
        output = run("java", *options, "-cp", classpath, "bench.LinearAlgebra", library, str(ORDER))
        return {work: list(map(float, rest)) for work, *rest in map(str.split, output.splitlines())}

    peers = {
        "EJML": [measure("EJML"), measure("EJML on threads")],
        "ND4J": [measure("ND4J", *ND4J_OPTIONS)],
    }
    for work, (ours, answer) in measure("ndbridge").items():
        for peer, ways in peers.items():
            times, answers = zip(*(way[work] for way in ways), strict=True)
            np.testing.assert_allclose(answers, answer, rtol=1e-6, err_msg=f"{work}: {peer}")
            print_row(f"{work}, {ORDER}, float64", ours, peer, min(times))


def fastest_nd4j(times: dict[str, float]) -> tuple[str, float]:
    ways = [("ND4J", times["nd4j"]), ("ND4J, in a workspace", times["nd4jInWorkspace"])]
    return min(ways, key=lambda way: way[1])


def report(medians: dict[str, dict[str, float]]) -> None:
    small, resnet, turns = (medians.pop(work) for work in ("SmallAdd", "ResNet50", "turns"))
    print(HEADER)
    print_row("add, 8 float64, freed", small["ndbridge"], *fastest_nd4j(small))
    print_row("add, 8 float64, dropped", small["ndbridgeDropped"], "ND4J", small["nd4jDropped"])
    print_row("add, 8 float64, in place", small["ndbridgeInPlace"], "ND4J", small["nd4jInPlace"])
    for work, times in medians.items():
        print_row(work.replace(" ", ", 2^24 "), times["ndbridge"], *fastest_nd4j(times))
    print_row("ResNet-50, float32", resnet["ndbridge"], "ONNX Runtime", resnet["onnxRuntime"])
    print_row("ResNet-50, float32", turns["java"], "ndbridge in Python", turns["python"])


def run_jmh(classpath: str, seconds: float) -> None:
    timings, predict = Timings(classpath, seconds), prepare_prediction()
    for benchmark, warm_ups in ("SmallAdd", WARM_UPS_FOR_SMALL_OPS), ("LargeOps", WARM_UPS):
        timings.measure_java(f"{benchmark}.ndbridge", warm_ups)
        timings.measure_java(f"{benchmark}.nd4j", warm_ups, ND4J_OPTIONS)
    for _ in range(PREDICTION_ROUNDS):
        timings.measure_java("ResNet50")
    timings.measure_in_turns(predict)
    report(timings.medians())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of an iteration")
    suites = ["everyday", "linear-algebra", "one-row", "varied-texts"]
    parser.add_argument("suite", nargs="?", choices=suites, help="run only this")
    picks = parser.add_argument_group("everyday")
    picks.add_argument("--only", type=re.compile, metavar="REGEX", help="the rows that contain it")
    picks.add_argument("--size", type=int, choices=SIZES, action="append", help="about so many")
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    rows, sources = (
        write_sources(options.only, WORK) if options.suite == "everyday" else ([], set())
    )
    classpath = build(sources)
    print(f"ndbridge: {nd.isa()}, {nd.get_num_threads()} threads.")
    print(run("java", "-cp", classpath, "bench.Nd4jSettings") + environment.SUMMARY + "\n")
    if options.suite == "everyday":
        # Each library's JVM holds all the operands, so the largest size runs only if it is named.
        sizes = options.size or [size for size in SIZES if size < 10**7]
        everyday(rows, sizes, ["java", *ND4J_OPTIONS, "-cp", classpath], WORK)
    elif options.suite == "linear-algebra":
        print(HEADER)
        report_linear_algebra(classpath)
    elif options.suite == "one-row":
        print(HEADER)
        report_one_row(classpath)
    elif options.suite == "varied-texts":
        print(HEADER)
        report_varied_lengths(classpath)
    else:
        run_jmh(classpath, options.seconds)
        report_one_row(classpath)
        report_varied_lengths(classpath)


if __name__ == "__main__":
    main()
