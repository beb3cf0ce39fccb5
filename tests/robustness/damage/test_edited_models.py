"""A .ndb file whose checksums are right, but whose contents would reach outside a buffer."""

import re

import numpy as np
import pytest

from ndbridge._core.op_table import OPS
from ndbridge.infer import Predictor
from support import ROOT, assert_same, npy
from support.oversized_files import zipped

MANIFEST = "ndb 1\nprogram float32 p\ninput x\noutput y\n"
X = np.arange(6, dtype="f4").reshape(1, 2, 3)
WINDOW = "stride=1 dilation=1 before=0 after=0"


def model(line, constant=None, manifest=MANIFEST, first=""):
    """One op on the input `x` and the constant `c`."""
    entries = {"manifest.txt": manifest}
    if constant is not None:
        entries["constants/c.npy"] = npy(constant)
        first = first or f"constant c {constant.dtype}[{','.join(map(str, constant.shape))}]"
    return zipped(entries | {"p": f"input x float32[1,2,3]\n{first}\ny {line}\noutput y\n"})


def for_batches(*programs, lines=""):
    """Each program is a count of samples, and the other lengths of its input and of its output."""
    entries = {}
    for count, given, made in programs:
        start = f"input x float32[{count},{given}]\nscalar one float32 1\n"
        end = f"y float32[{count},{made}] = broadcast one shape={count},{made}\noutput y\n"
        entries[f"p{len(entries)}"] = start + end
    listed = "".join(f"program float32 {name}\n" for name in entries)
    manifest = f"ndb 1\n{listed}input x samples\noutput y samples\n{lines}"
    return zipped({"manifest.txt": manifest} | entries)


def sliced(start, step, count):
    return model(
        f"float32[1,2,{count}] = slice x start=0,0,{start} step=1,1,{step} count=1,2,{count}"
    )


def gathered(indices):
    return model(f"float32[1,2,{len(indices)}] = gather x c axis=2", indices)


def convolved(settings, weights=(1, 2, 3)):
    return model(f"float32[1,1,1] = conv x c {settings}", np.ones(weights, "f4"))


REFUSED = [
    (sliced(2, 1, 2), "leaves axis 2"),
    (sliced(0, -1, 2), "leaves axis 2"),
    (sliced(0, 2**62, 5), "leaves axis 2"),
    (sliced(-1, 1, 1), "start must be from 0"),
    (model("float32[1,2,3] = update x x start=0,0,1 step=1,1,1 count=1,2,3"), "leaves axis 2"),
    (model("float32[7] = reshape x shape=7"), "cannot give"),
    (model(f"float32[6] = reshape x shape={2**63 - 1},{2**63 - 1},6"), "too large"),
    (model("float32[1,4,3] = broadcast x shape=1,4,3"), "does not broadcast"),
    (model("float32[3,3,2] = permute x axes=2,2,1"), "repeated"),
    (model("float32[1,2] = sum x axes=3"), "axis 3 is out of range"),
    (model(f"float32[1,2,3] = softmax x axis={2**32}"), "is out of range"),
    (model("float32[1,2,4] = sort x axis=2 count=4"), "cannot keep 4"),
    (model("float32[1,2,300] = exp x"), "exp gives"),
    (model("float64[1,2,3] = add x c", np.ones(3)), "needs its float32 operand cast"),
    (model("float32[1,2,3] = cast x dtype=99"), "99"),
    (model("float32[1,2,2] = matmul x c", np.ones((2, 2), "f4")), "inner lengths"),
    (convolved(f"{WINDOW} groups=1", (1, 2, 4)), "does not fit an axis"),
    (convolved(f"{WINDOW} groups=1", (1, 1, 3)), "has 2 channels"),
    (convolved(f"{WINDOW} groups=0"), "groups must be from 1"),
    (convolved(f"{WINDOW} groups=1 winograd=4"), "unknown attribute 'winograd'"),
    (convolved("stride=0 dilation=1 before=0 after=0 groups=1"), "stride must be from 1"),
    (convolved("stride=1 dilation=1 before=-1 after=1 groups=1"), "before must be from 0"),
    (model(f"float32[1,2,1] = max_pool x size=4 {WINDOW}"), "does not fit an axis"),
    (model("float32[1,2,3] = add x c", np.ones(2, "f4"), first="constant c float32[3]"), "must be"),
    (model("float32[1,2,3] = exp x", first="scalar s int8 128"), "does not fit in int8"),
    (model("float32[1,2,3] = exp x", first="scalar s bool 2"), "does not fit in bool"),
    (model("float32[1,2,3] = exp x", first="constant é float32[]"), "is not a name"),
    (gathered(np.int64([0, 3])), r"constants/c\.npy.*index 3 is out of range"),
    (gathered(np.int64([-4])), "index -4 is out of range"),
    (gathered(np.uint64([2**64 - 1])), f"index {2**64 - 1} is out of range"),
    (model("float32[1,3] = gather x i axis=1", first="scalar i int64 2"), "index 2 is out of"),
    (model("float32[1,2,3] = scatter x x c axis=2", np.int64([0, 1, 3])), "index 3 is out of"),
    (model("float32[1,1,3] = take_along x c axis=1", np.int64([[[0, 1, 2]]])), "index 2 is out"),
    (for_batches((8, 3, 2)), "no program for a single sample"),
    (for_batches((1, 3, 2), (8, 3, 5)), "disagree about the outputs"),
    (
        for_batches((1, 3, 2), (1, 4, 3), lines="label a\nlabel b\n"),
        "2 labels, but the model has 3",
    ),
    (for_batches((1, 3, "5,6"), (1, 4, "5,2"), lines="boxes multibox\n"), "multibox boxes are"),
]


def test_each_is_refused_at_load(open_each, tmp_path):
    paths = [tmp_path / f"{number}.ndb" for number in range(len(REFUSED))]
    for path, (content, _) in zip(paths, REFUSED, strict=True):
        path.write_bytes(content)
    for outcome, (_, message) in zip(open_each(paths).values(), REFUSED, strict=True):
        assert re.search(message, outcome)


def test_indices_may_reach_both_ends_of_their_axis(tmp_path):
    (tmp_path / "m.ndb").write_bytes(gathered(np.int64([-3, 2])))
    assert_same(Predictor(tmp_path / "m.ndb")(X)[0], X[..., [-3, 2]])


def test_computed_indices_are_checked_as_they_are_used(tmp_path):
    line = "float32[1,2,3] = take_along x i axis=2"
    (tmp_path / "m.ndb").write_bytes(model(line, first="i int64[1,2,3] = cast x dtype=int64"))
    predictor = Predictor(tmp_path / "m.ndb")
    with pytest.raises(IndexError, match="index 3 is out of range"):
        predictor(X)
    assert_same(predictor(X % 3)[0], X % 3)


def test_any_byte_of_a_bool_constant_is_true_or_false(tmp_path):
    flags = np.uint8([0, 1, 255]).view(bool)
    (tmp_path / "m.ndb").write_bytes(model("int8[3] = cast c dtype=int8", flags))
    assert_same(Predictor(tmp_path / "m.ndb")(X)[0], np.int8([0, 1, 1]))


def test_the_format_describes_every_op():
    """The table starts with the elementwise ops, which one sentence covers."""
    page, names = (ROOT / "docs/ndb-format.md").read_text(), list(OPS)
    assert [name for name in names[names.index("copy") :] if f"`{name}`" not in page] == []
