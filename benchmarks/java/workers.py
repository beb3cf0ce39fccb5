"""Writes each library's rows as a Java class, and asks its JVM for answers and times."""

import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from java_catalogue import DERIVED_ARRAYS, DJL, LOOP, ND4J, PLAIN_VALUES, Row

import operands
from report import OURS

SOURCES = Path(__file__).resolve().parent / "contenders"


class _Library(NamedTuple):
    base: str  # its class in `SOURCES`
    array: str  # the type of an operand, if it is always the same
    imports: str


_LIBRARIES = {
    OURS: _Library("Ours", "NDArray", "org.ndbridge.*, static org.ndbridge.DType.*"),
    ND4J: _Library(
        "Nd4jPeer",
        "INDArray",
        "org.nd4j.enums.*, org.nd4j.linalg.api.ndarray.*, org.nd4j.linalg.factory.*, "
        "org.nd4j.linalg.api.ops.impl.layers.convolution.config.*, org.nd4j.linalg.indexing.*, "
        "org.nd4j.linalg.indexing.conditions.*, org.nd4j.linalg.ops.transforms.*, "
        "static org.nd4j.linalg.api.buffer.DataType.*, static org.nd4j.linalg.factory.Nd4j.*, "
        "static org.nd4j.linalg.indexing.NDArrayIndex.*",
    ),
    DJL: _Library(
        "DjlPeer",
        "NDArray",
        "ai.djl.*, ai.djl.modality.cv.util.*, ai.djl.ndarray.*, ai.djl.ndarray.index.*, "
        "ai.djl.nn.*, ai.djl.nn.convolutional.*, ai.djl.nn.norm.*, ai.djl.nn.pooling.*, "
        "static ai.djl.ndarray.types.DataType.*",
    ),
    LOOP: _Library("Loops", "", "static java.lang.Math.*"),
}
_ELEMENTS = {"float64": "double", "float32": "float", "int64": "long", "bool": "boolean"}
_ELEMENTS["complex128"] = "double"
# Calls that make no array, so that a row with one other call needs no scope.
_NO_ARRAY = re.compile(
    r"\b(shape|axes|all|interval|custom|build|builder|add\w+Arguments|[kps][HW]|clear|rewind|data"
    r"|get(Shape|DataType|NumOfBytes|BlasWrapper)|level1|dataType|width|isNan|isFinite)\("
    r"|(?<=\))\.((add|sub|mul|r?div)(i|Inplace)|assign)\("
)
_CELLS = "for (int r = 0, x = 0; r < side; r++) for (int q = 0; q < side; q++, x++)"


def _arrays_in(code: str, values: operands.Operands) -> dict[str, Any]:
    named = values.names(re.sub(r'\.\w+|\w+\(|"[^"]*"', " ", code))
    arrays = {name: value for name, value in named.items() if name not in PLAIN_VALUES}
    return {name: value for name, value in arrays.items() if hasattr(value, "flags")}


def write_operands(rows: Sequence[Row], size: int, folder: Path) -> Path:
    facts = operands.SIZES[size]
    code = " ".join(code for row in rows for code in row.spellings.values())
    plain = re.findall(r'original\("(\w+)', " ".join((PLAIN_VALUES | DERIVED_ARRAYS).values()))
    folder = folder / f"operands-{size}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in _arrays_in(" ".join([code, *plain]), operands.of_numpy(facts)).items():
        np.save(folder / name, values)
    return folder


def _body(code: str) -> str:
    """The statements that a row's shorthand stands for."""
    statements, _, answer = code.rpartition("; ")
    if filled := re.fullmatch(r"(\w+)\[([^:]+?)\]: (.+)", answer):
        element, length, value = filled.groups()
        loop, length = (
            ("cells", "side * side") if length == "cells" else (f"each({length})", length)
        )
        statements += f"; var made = new {element}[{length}]; {loop} made[x] = {value}"
        answer = "made"
    statements = re.sub(r"each\((.+?)\)", r"for (int x = 0; x < \1; x++)", statements)
    return f"{statements.replace('cells', _CELLS)}; return {answer};"


def _method(row: Row, library: str, values: operands.Operands) -> Iterator[str]:
    code = row.spellings[library]
    body = _body(code)
    yield f"Row row{row.number}() {{"
    for name, array in sorted(_arrays_in(code, values).items()):
        kind = _LIBRARIES[library].array or f"{_ELEMENTS[array.dtype.name]}[]"
        source = (
            f'scratch(original("{name}"))' if name in operands.SCRATCH else f'operand("{name}")'
        )
        yield f"var {name} = ({kind}) {source};"
    mentioned = re.findall(r"(?<![.\w])\w+\b(?!\()", body)
    for name in sorted(DERIVED_ARRAYS.keys() & mentioned):
        yield f"var {name} = ({_LIBRARIES[library].array}) scratch({DERIVED_ARRAYS[name]});"
    for name in sorted(PLAIN_VALUES.keys() & mentioned):
        yield f"var {name} = {PLAIN_VALUES[name]};"
    calls = re.findall(r"\b[a-z]\w*\(", _NO_ARRAY.sub("(", code))
    yield f"return new Row({str(len(calls) > 1).lower()}, () -> {{ {body} }}); }}"


def write_class(library: str, rows: Sequence[Row], folder: Path) -> list[Path]:
    """Gives the sources that it needs, itself among them."""
    base, _, imports = _LIBRARIES[library]
    values, path = operands.of_numpy(operands.SIZES[8]), folder / f"{base}Rows.java"
    lines = [
        "package contenders;",
        *(f"import {name};" for name in ["java.nio.*", "java.util.*", *imports.split(", ")]),
        f"final class {path.stem} extends {base} {{",
        "public static void main(String[] unused) throws Exception {",
        f"new {path.stem}().serve(); }}",
        *(" ".join(_method(row, library, values)) for row in rows if library in row.spellings),
        "}",
    ]
    path.write_text("\n".join(lines))
    return [path, SOURCES / f"{base}.java", SOURCES / "Contender.java"]


class Worker:
    """`java` is the command up to the name of the class. The JVM ends with its input."""

    def __init__(self, library: str, java: Sequence[str | Path], log: Path) -> None:
        self.library, self._log = library, log
        command, pipe = [*java, f"contenders.{_LIBRARIES[library].base}Rows"], subprocess.PIPE
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=errors, text=True, cwd=log.parent
            )

    def ask(self, verb: str, row: Row, folder: Path) -> list[float]:
        """`verb` is answer, warm or time."""
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        print(verb, row.number, folder, file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline() or f"failed: the JVM ended; see {self._log}"
        if not re.match(r"\d", reply):
            raise ValueError(f"{row.work}: {self.library} {reply.strip()}")
        return [float(word) for word in reply.split()]


def disagreements(
    rows: Sequence[Row], workers: Mapping[str, Worker], folder: Path
) -> Iterator[str]:
    """What keeps each of these libraries' answers from being ours."""
    for row in rows:
        try:
            count, *ours = workers[OURS].ask("answer", row, folder)
        except ValueError as failure:
            yield str(failure)
            continue
        narrow = all(float(np.float32(value)) == value for value in ours if abs(value) < 1e38)
        whole = all(value.is_integer() for value in ours)
        scale = max((abs(value) for value in ours if np.isfinite(value)), default=0)
        tolerance = scale * (1e-4 if narrow and not whole else 1e-9)
        for library in sorted(row.spellings.keys() & workers.keys() - {OURS}):
            try:
                found, *theirs = workers[library].ask("answer", row, folder)
            except ValueError as failure:
                yield str(failure)
                continue
            if found != count:
                yield f"{row.work}: {library} gives {found:.0f} elements, not {count:.0f}"
            elif not row.varies and not np.allclose(theirs, ours, 0, tolerance, equal_nan=True):
                yield f"{row.work}: {library} gives {theirs[:4]}..., not {ours[:4]}..."
