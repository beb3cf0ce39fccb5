"""Reads `catalogue.txt`: every array function of the Java API, as an ordinary user would call it.

Rows are chosen without regard to how any library does on them. A row is a line:

    OURS # ND4J # DJL # LOOP [# varies]

Each is Java, whose last statement is its answer; `=` repeats ours, and `-` sits out. With `varies`,
only the number of elements is checked. The names come from `operands.py` and from this file.
`${x y}` makes a row for each word. A line's lists go in step, and `$` repeats its first.

Loops see a matrix as a flat array, and complex numbers as pairs of doubles. Their shorthand:

    each(n) STATEMENT   For each `x` below `n`.
    cells STATEMENT     For each row `r` and column `q` of a matrix, at the flat position `x`.
    double[n]: VALUE    A new array with that value at each `x`. `double[cells]` is a matrix.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from report import OURS

ND4J, DJL, LOOP = "ND4J", "DJL", "Loop"
LIBRARIES = (OURS, ND4J, DJL, LOOP)

_BYTES = 'ByteBuffer.allocateDirect(8 * (int) original("a").size()).order(ByteOrder.nativeOrder())'
# Values that are the same in every library, or that only one uses.
PLAIN_VALUES = {
    "n": '(int) original("a").size()',
    "side": '(int) original("v").size()',
    "doubles": 'original("b").toDoubleArray()',
    "floats": 'original("f").toFloatArray()',
    "longs": 'original("i").toLongArray()',
    "booleans": 'original("mask").toBooleanArray()',
    "nested": 'original("m").toDoubleMatrix()',
    "listed": 'Arrays.stream(original("a").toDoubleArray()).boxed().toList()',
    "bytes": _BYTES,
    "buffer": f"{_BYTES}.asDoubleBuffer()",
    "pixels": 'original("ranks").expandDims(2).asType(UINT8)',
    "rng": "new Generator(0)",
    "splittable": "new SplittableRandom(0)",
}
# Arrays that each library gets a copy of, besides those of `operands.py`.
DERIVED_ARRAYS = {
    "kernels": 'original("filters").transpose(2, 3, 1, 0)',
    "picture": 'original("logits").expandDims(2)',
    "gain": 'original("logits").at(0).onesLike()',
    "offset": 'original("logits").at(0).zerosLike()',
}


@dataclass(frozen=True, eq=False)
class Row:
    number: int
    spellings: Mapping[str, str]  # by library
    varies: bool

    @property
    def work(self) -> str:
        return self.spellings[OURS]


def _expanded(line: str) -> Iterator[str]:
    texts = re.split(r"\$\{(.+?)\}", line)
    lists = [words.split() for words in texts[1::2]]
    for words in zip(*lists, strict=True) if lists else [("",)]:
        texts[1::2] = words[: len(lists)]
        yield "".join(texts).replace("$", words[0])


def _row(number: int, line: str) -> Row:
    codes = line.removesuffix(" # varies").split(" # ")
    given = zip(LIBRARIES, codes, strict=True)
    spellings = {name: codes[0] if code == "=" else code for name, code in given if code != "-"}
    return Row(number, spellings, line.endswith(" # varies"))


_TEXT = Path(__file__).with_name("catalogue.txt").read_text()
_LINES = (each for line in re.findall(r"(?m)^[^#\n].*", _TEXT) for each in _expanded(line))
ROWS = [_row(number, line) for number, line in enumerate(_LINES)]
