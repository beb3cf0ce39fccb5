"""Java reads what NumPy writes, and the other way round."""

import numpy as np

import ndbridge as nd
from support import DTYPES


def test_java_loads_each_form(evaluate, rng, tmp_path):
    values = rng.uniform(0, 100, (3, 4, 5))
    forms = {dtype: values.astype(dtype) for dtype in DTYPES} | {
        "fortran": np.asfortranarray(values),
        "big_endian": values.astype(">i4"),
        "half": values.astype("float16"),
        "scalar": np.float32(0.1),
        "empty": np.zeros((2, 0)),
        "several_chunks": rng.random((1001, 333)),
    }
    np.savez_compressed(tmp_path / "all.npz", **forms)
    for name, array in forms.items():
        np.save(tmp_path / f"{name}.npy", array)
    singles = [f'ArrayFiles.load(Path.of("{name}.npy"))' for name in forms]
    members = [f'all.get("{name}")' for name in forms]
    setup = 'var all = ArrayFiles.loadAll(Path.of("all.npz"));'
    [java] = evaluate([*singles, *members], [{}], setup=setup)
    for found, array in zip(java.values(), [*forms.values()] * 2, strict=True):
        dtype = "float32" if array.dtype == "float16" else array.dtype.newbyteorder("=")
        np.testing.assert_array_equal(found, array.astype(dtype), strict=True)


def test_java_saves_the_same_bytes_as_python(evaluate, rng, tmp_path):
    array = rng.random((700, 300))
    setup = """
        ArrayFiles.save(Path.of("java.npy"), a.transpose());
        ArrayFiles.save(Path.of("java.npz"), Map.of("Gr\\u00f6\\u00dfe", a));
    """
    evaluate([], [{"a": array}], setup=setup)
    nd.save(tmp_path / "python.npy", array.T)
    assert (tmp_path / "java.npy").read_bytes() == (tmp_path / "python.npy").read_bytes()
    np.testing.assert_array_equal(nd.load(tmp_path / "java.npz")["Größe"], array)
