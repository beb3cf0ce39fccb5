"""The Java benchmarks' catalogue has a row for all that is public, and its rows are right."""

import re
import subprocess
import sys
import zipfile
from contextlib import ExitStack

import pytest

from support import ROOT
from support.jdks import JAR, QUICK_START, joined

with pytest.MonkeyPatch.context() as patch:
    patch.setattr(sys, "path", [f"{ROOT}/benchmarks", f"{ROOT}/benchmarks/java", *sys.path])
    from java_catalogue import LOOP, ROWS
    from workers import Worker, disagreements, write_class, write_operands

    from report import OURS

NO_ARRAY_WORK = {
    "classes": "ArrayFiles ArrayFunction DType Device Engine Interop Scope",
    "typed numbers": "Float32 Float64 Primitive",
    "an array's state": "close isClosed isWritable",
    "a generator's state": "Generator.seed Generator.state",
}
ALIASES = {
    "second names": "concat div divInplace floorDiv lesser lesserEqual mod modInplace variance",
    "those of toDoubleArray and toFloatArray": "toFloat64Array toArray",
    "those of methods": "Linalg.matmul Linalg.matrixTranspose Linalg.tensordot Linalg.vecdot",
}
# Neither ND4J nor DJL has these, and no short loop gives them. Python's catalogue times them.
NO_PEER = {
    "Linalg.": "cond eigvals expm matrixRank pinv qrR",
    "Fft.": "dct hfft idct ihfft",
    "Special.": "beta betaincc chdtr chdtrc erfcinv erfcx gamma i0 i0e i1 i1e logNdtr stdtr",
    "Generator.": "beta multivariateNormal standardT",
    "": "polyfit",
}
EXCUSED = set(" ".join((NO_ARRAY_WORK | ALIASES).values()).split())
EXCUSED |= {"Special.gammainc", "Special.gammaincc"}  # ND4J's miss by up to 0.2 for shapes under 20
EXCUSED |= {owner + name for owner, names in NO_PEER.items() for name in names.split()}


def public_methods(jdk):
    """An array's by their names, and the others' after their class's."""
    with zipfile.ZipFile(JAR) as jar:
        names = re.findall(r"(?m)^org/ndbridge/(\w+)\.class$", "\n".join(jar.namelist()))
    classes = [f"org.ndbridge.{name}" for name in names]
    command = [jdk.home / "bin/javap", f"-J{QUICK_START}", "-public", "-cp", JAR, *classes]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for name, body in re.findall(r"(?m)^public [a-z ]+ org\.ndbridge\.(\w+)([^}]*)", listing):
        owner = "" if name == "NDArray" or name.endswith("Ops") else f"{name}."
        methods = re.findall(r" ([a-z]\w*)\(", body)
        yield from [name] if name in EXCUSED else [owner + method for method in methods]


def test_all_that_is_public_has_a_row(oldest):
    code = " ".join(row.work for row in ROWS).replace("rng.", "Generator.").replace("NDArray.", ".")
    timed = {call.lstrip(".") for call in re.findall(r"((?:\b[A-Z]\w+)?\.\w+)\(", code)}
    # `addInto` is `add` with an array for its result.
    public = {name.removesuffix("Into") for name in public_methods(oldest)}
    assert public - timed == EXCUSED


def test_no_row_is_repeated_or_without_a_peer():
    assert len({row.work for row in ROWS}) == len(ROWS)
    assert [row.work for row in ROWS if len(row.spellings) < 2] == []


def test_rows_agree_with_the_loops(oldest, tmp_path):
    sources = {path for name in (OURS, LOOP) for path in write_class(name, ROWS, tmp_path)}
    classpath = joined([JAR, oldest.compile(sources, tmp_path / "classes")])
    java = [oldest.home / "bin/java", QUICK_START, "-cp", classpath]
    with ExitStack() as running:
        workers = {name: Worker(name, java, tmp_path / f"{name}.log") for name in (OURS, LOOP)}
        for worker in workers.values():
            running.enter_context(worker.process)
        for size in 8, 1000:
            assert list(disagreements(ROWS, workers, write_operands(ROWS, size, tmp_path))) == []
