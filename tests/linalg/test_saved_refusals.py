"""Models whose functions refuse some matrices, as they do the values that saving makes up."""

import re
import zipfile

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import linalg
from ndbridge.infer import DataDesc, Predictor
from support import assert_same_bits
from support.jdks import JAR, JDKS

FUNCTIONS = {"cholesky": linalg.cholesky, "solve": lambda a: linalg.solve(nd.floor(a), a)}


def model_of(function, shape):
    return Predictor(function, inputs=[DataDesc("a", shape, "float64")])


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("shape", [(3, 3), (None, None), (4, 3, 3), (None, 3, 3)], ids=str)
def test_saving_and_describing(name, shape, tmp_path):
    model = model_of(FUNCTIONS[name], shape)
    model.save(tmp_path / "f.ndb")
    good = nd.broadcast_to(nd.eye(3) * 4, (4, 3, 3)[-len(shape) :])
    for each in (model, Predictor(tmp_path / "f.ndb")):
        assert [(x.shape, x.dtype) for x in each.outputs] == [(shape, np.float64)]
        with pytest.raises(linalg.LinAlgError, match=name):
            each(good * 0)
        assert_same_bits(each(good)[0], FUNCTIONS[name](good))


def test_a_stack_is_split_by_rows_and_names_the_matrix(tmp_path):
    model_of(linalg.cholesky, (None, 12, 12)).save(tmp_path / "f.ndb")
    with zipfile.ZipFile(tmp_path / "f.ndb") as file:
        assert any(b"input a samples" in file.read(name) for name in file.namelist())
    a = nd.broadcast_to(nd.eye(12), (20_000, 12, 12)).copy()
    a[19_000] = 0
    with pytest.raises(linalg.LinAlgError, match="cholesky: matrix") as refusal:
        Predictor(tmp_path / "f.ndb")(a)
    assert sum(map(int, re.findall(r"\d+", str(refusal.value)))) == 19_000


def test_saving_still_compares_the_file_with_the_function(tmp_path):
    def function(a):
        return linalg.cholesky(a) * (2 if type(len(a[a > 0])) is int else 1)

    with pytest.raises(nd.TraceError, match="other results than the function"):
        model_of(function, (None, 3, 3)).save(tmp_path / "f.ndb")


@pytest.mark.parametrize("jdk", JDKS[:1], ids=str)
def test_from_java(jdk, tmp_path):
    model_of(linalg.cholesky, (None, None)).save(tmp_path / "f.ndb")
    source = tmp_path / "Refused.java"
    source.write_text(f"""
        import org.ndbridge.*;
        import org.ndbridge.infer.*;

        class Refused {{
          public static void main(String[] arguments) throws Exception {{
            try (Predictor model = Predictor.load("{tmp_path / "f.ndb"}")) {{
              model.predict(NDArray.linspace(-1, 2, 4).reshape(2, 2));
            }} catch (LinAlgException refusal) {{
              System.out.println(refusal.getMessage());
            }}
          }}
        }}
    """)
    printed = jdk.run("Refused", classpath=[JAR, jdk.compile([source], tmp_path)])
    assert "not positive definite" in printed


def is_definite(a):
    try:
        np.linalg.cholesky(a)
    except np.linalg.LinAlgError:
        return np.zeros_like(a[0, 0])
    return np.ones_like(a[0, 0])


def test_a_factorisation_that_only_tests_a_matrix_still_runs():
    compiled = nd.compile(is_definite)
    for _ in range(3):
        assert [compiled(np.array([[x, 2.0], [2, x]])) for x in (3, 1)] == [1, 0]


def in_a_loop(a):
    return nd.scan(lambda total, _: (total + is_definite(a * (total + 1)), None), 0.0, length=2)[0]


@pytest.mark.parametrize("function", [is_definite, lambda a: a + in_a_loop(a)])
def test_a_file_raises_where_python_would_catch(function, tmp_path):
    Predictor(function, inputs=[DataDesc("a", (2, 2), "float64")]).save(tmp_path / "f.ndb")
    saved = Predictor(tmp_path / "f.ndb")
    assert saved(np.eye(2))[0].min() >= 1
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        saved(-np.eye(2))


def test_a_file_with_free_lengths_keeps_an_unused_factorisation(tmp_path):
    def checked(a):
        np.linalg.cholesky(a)
        return a + 1

    Predictor(checked, inputs=[DataDesc("a", (None, None), "float64")]).save(tmp_path / "f.ndb")
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        Predictor(tmp_path / "f.ndb")(-np.eye(5))


def test_a_file_names_the_cause_of_a_failed_check(tmp_path):
    inputs = [DataDesc("x", (None,), "float64")]
    Predictor(lambda x: np.average(x, weights=x), inputs=inputs).save(tmp_path / "f.ndb")
    with pytest.raises(ZeroDivisionError, match="the weights add up to zero"):
        Predictor(tmp_path / "f.ndb")(np.array([1.0, -1]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.linalg.cholesky(np.cov(x.T)),
        lambda x: np.linalg.eigvalsh(np.cov(x.T)),
        lambda x: np.linalg.lstsq(x[:, 1:], x[:, 0])[1][0],
    ],
)
def test_a_function_that_needs_more_rows_than_columns(function, tmp_path, rng):
    Predictor(function, inputs=[DataDesc("x", (None, None), "float64")]).save(tmp_path / "f.ndb")
    x = rng.normal(size=(20, 3))
    np.testing.assert_allclose(Predictor(tmp_path / "f.ndb")(x)[0], function(x), rtol=1e-12)
