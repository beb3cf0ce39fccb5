"""The .ndb format: what is written, and what a reader refuses."""

import os
import pickle
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ndbridge.infer import Classifier, DataDesc, Predictor
from support import FLOATS, assert_same, npy

WEIGHT = np.array([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]])
X = np.eye(3)[:2]
MODEL = Predictor(lambda x: x @ WEIGHT, inputs=[DataDesc("x", (None, 3), "float64")])


# Every later release must open this as it stands.
VERSION_1 = {
    "manifest.txt": """ndb 1
program float64 programs/only.txt
input my%20image layout=NCHW samples
output shares samples scores=probabilities
preprocess size=2 crop=2,2 crop_rounding=even filter=box scale=0.5 mean=1,1,1 std=2,2,2 \
channels=BGR layout=CHW
label Gr%C3%B6%C3%9Fe
label
""",
    "programs/only.txt": """input x float64[1,3,2,2]
constant w float64[3,2]
scalar tenth float64 0.1
pooled float64[1,3] = max x axes=2,3 keepdims=0
product float64[1,2] = matmul pooled w
scaled float64[1,2] = multiply product tenth
shares float64[1,2] = softmax scaled axis=1
output shares
""",
    "constants/w.npy": npy(WEIGHT),
}


def write(path, entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.ndb"


def test_version_1(path):
    classifier = Classifier(write(path, VERSION_1 | {"README": "Other entries are ignored."}))
    powers = np.exp((np.array([30, 20, 10]) * 0.5 - 1) / 2 @ WEIGHT * 0.1)
    shares = powers / powers.sum()
    assert classifier.classify_image(np.full((5, 4, 3), [10, 20, 30], "u1")) == [
        ("", pytest.approx(shares[1], rel=1e-14), 1),
        ("Größe", pytest.approx(shares[0], rel=1e-14), 0),
    ]
    assert classifier.inputs == [DataDesc("my image", (None, 3, 2, 2), "float64", "NCHW")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ndb 1", "ndb 3 and\nwhatever follows", "format version 3.*up to version 2"),
        ("ndb 1", "ndb 0", "not an ndbridge model"),
        ("ndb 1", "hello", "not an ndbridge model"),
        ("label\n", "colour red\n", "line 7.*'colour'"),
        ("label\n", "", "1 labels, but the model has 2"),
        ("label\n", "preprocess size=1\n", "given twice"),
        ("label\n", "output shares samples\n", "two outputs have the name"),
        (" filter=box", "", "lacks filter"),
        ("=probabilities", "=odds", "scores=odds"),
        ("%20", "%2", "broken escape"),
        ("shares samples", "shares", "sample axis"),
        ("float64 programs/only", "float64 programs/other", "has no 'programs/other.txt'"),
        ("= multiply", "= levitate", "only.txt', line 6: there is no op named 'levitate'"),
        ("product float64[1,2]", "product float64[1,9]", "matmul gives"),
        ("matmul pooled w", "matmul pooled scaled", "'scaled' is not defined"),
        ("\noutput shares\n", "\n", "not those of the manifest"),
    ],
)
def test_bad_text(path, old, new, message):
    entries = {
        name: content.replace(old, new) if isinstance(content, str) else content
        for name, content in VERSION_1.items()
    }
    with pytest.raises(ValueError, match=message):
        Predictor(write(path, entries))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(WEIGHT.T), "must be float64"),
        (npy(WEIGHT)[:-1], "48 bytes"),
        (npy([None]), "unpickled"),
    ],
    ids=["shape", "short", "pickle"],
)
def test_bad_constants(path, content, message):
    with pytest.raises((ValueError, TypeError), match=f"constants/w.npy.*{message}"):
        Predictor(write(path, VERSION_1 | {"constants/w.npy": content}))


def test_foreign_files(path):
    for content in (b"", b"hello", npy(WEIGHT)):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"is not a \.ndb model"):
            Predictor(path)
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match="git lfs pull"):
        Predictor(path)
    with pytest.raises(ValueError, match=r"has no 'manifest\.txt'"):
        Predictor(write(path, {"word/document.xml": ""}))
    with pytest.raises(ValueError, match="other than deflate"):
        Predictor(write(path, VERSION_1, zipfile.ZIP_BZIP2))


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_damage_is_never_misread(path, compression):
    whole, x = write(path, VERSION_1, compression).read_bytes(), np.ones((1, 3, 2, 2))
    (expected,) = Predictor(path)(x)
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match=r"m\.ndb"):
            Predictor(path)
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ (1 << at % 8)]) + whole[at + 1 :])
        try:
            (result,) = Predictor(path)(x)
        except ValueError:
            continue
        assert_same(result, expected)


def test_each_dtype_comes_from_the_original_weights(path):
    MODEL.save(path, dtype=FLOATS)
    saved = Predictor(path)
    assert saved.dtype == np.float32
    for dtype in FLOATS:
        assert_same(saved(X.astype(dtype))[0], WEIGHT[:2].astype(dtype))
    with np.load(path) as entries:
        constants = [entries[name] for name in entries if name.startswith("constants/")]
    assert [array.tolist() for array in constants] == [WEIGHT.astype(d).tolist() for d in FLOATS]


def test_doubles_are_not_narrowed_unasked(path, tmp_path):
    MODEL.save(path, dtype="float32")
    for attempt in (
        lambda: Predictor(path)(X),
        lambda: Predictor(path, dtype="float64"),
        lambda: Predictor(path).save(tmp_path / "wide.ndb", dtype="float64"),
    ):
        with pytest.raises(TypeError, match=r"holds only float32.*Export the original"):
            attempt()
    assert_same(Predictor(path, dtype="float32")(X)[0], WEIGHT[:2].astype("f4"))


def test_saving_a_loaded_file(tiny, path, tmp_path):
    Classifier(tiny).save(path, dtype=FLOATS)
    before, image = path.read_bytes(), np.full((9, 9), 77, "u1")
    loaded = Classifier(path)
    loaded.save(path)
    assert path.read_bytes() == before

    Classifier(path, labels=list("abcdef")).save(path, dtype="float64")
    wide = Classifier(path)
    assert (wide.dtype, wide.labels) == (np.float64, list("abcdef"))
    assert path.stat().st_size < len(before)
    expected = loaded.classify_image(image, dtype="float64")  # from the file that was replaced
    assert [each[1:] for each in wide.classify_image(image)] == [each[1:] for each in expected]


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def disk_full(_descriptor):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space left.*m\.ndb"):
        MODEL.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_a_pickle_carries_the_file(tmp_path):
    MODEL.save(tmp_path / "model.ndb", dtype=FLOATS)
    sent = pickle.dumps(Classifier(tmp_path / "model.ndb", labels=["no", "yes"]))
    expected = Classifier(tmp_path / "model.ndb", labels=["no", "yes"])
    (tmp_path / "model.ndb").unlink()
    received = pickle.loads(sent)
    for dtype in FLOATS:
        assert received.classify_batch(X, dtype=dtype) == expected.classify_batch(X, dtype=dtype)


@pytest.fixture(params=["another model", "nothing"])
def overwrite(request, tmp_path):
    """In place, as `cp` does."""
    other = Predictor(lambda x: x @ (WEIGHT + 1), inputs=MODEL.inputs)
    other.save(tmp_path / "other.ndb", dtype=FLOATS)
    content = (tmp_path / "other.ndb").read_bytes() if request.param != "nothing" else b""
    return lambda path: path.write_bytes(content)


def test_the_second_dtype_loads_after_the_file_is_overwritten(path, overwrite, tmp_path):
    MODEL.save(path, dtype=FLOATS)
    before, here, there = path.read_bytes(), Predictor(path), Predictor(path)
    overwrite(path)
    assert_same(here(X)[0], WEIGHT[:2])
    with ThreadPoolExecutor() as pool:
        assert_same(pool.submit(there, X).result()[0], WEIGHT[:2])
    assert_same(pickle.loads(pickle.dumps(here))(X)[0], WEIGHT[:2])
    here.save(tmp_path / "again.ndb")
    assert (tmp_path / "again.ndb").read_bytes() == before


@pytest.mark.parametrize("dtypes", [["float32"], FLOATS], ids=["one dtype", "no room for a copy"])
def test_an_overwritten_file_is_never_taken_for_the_model(path, overwrite, dtypes, monkeypatch):
    MODEL.save(path, dtype=dtypes)
    monkeypatch.setattr(tempfile, "tempdir", str(path.with_name("absent")))
    model = Predictor(path)
    os.utime(path, (0, 0))
    assert pickle.dumps(model)
    overwrite(path)
    assert_same(model(X.astype("f4"))[0], WEIGHT[:2].astype("f4"))
    for attempt in (lambda: pickle.dumps(model), lambda: model.save(path.with_name("again.ndb"))):
        with ThreadPoolExecutor() as pool, pytest.raises(ValueError, match="overwritten since"):
            pool.submit(attempt).result()
    with pytest.raises((TypeError, ValueError), match=r"holds only float32|overwritten since"):
        model(X)


def test_a_file_of_another_format_is_not_replaced(tmp_path):
    source = tmp_path / "model.onnx"
    source.write_bytes(b"the only copy")
    with pytest.raises(ValueError, match=r"must end in \.ndb"):
        MODEL.save(source)
    assert source.read_bytes() == b"the only copy"
