"""Files as they come: with weights elsewhere, in folders, damaged, or beyond what is supported."""

import gc
from contextlib import suppress

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import ndbridge as nd
from ndbridge.infer import Predictor
from support import assert_same, run_python
from support.onnx_graphs import graph, model, node, saved

W = np.arange(6, dtype="f4").reshape(2, 3)
X = np.ones((2, 3), "f4")


def adder():
    return model([node("Add", "x w")], {"x": X}, "y", {"w": W})


def external(folder, location="weights.bin", **entries):
    proto = adder()
    tensor = proto.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(proto.SerializeToString())
    return folder / "model.onnx"


def test_external_data_as_onnx_writes_it(tmp_path):
    proto = model([node("Add", "x v", "t"), node("Mul", "t w")], {"x": X}, "y", {"v": -W, "w": W})
    onnx.save(
        proto, tmp_path / "m.onnx", save_as_external_data=True, location="data", size_threshold=0
    )
    assert (tmp_path / "data").stat().st_size >= 2 * W.nbytes
    assert_same(Predictor(tmp_path / "m.onnx")(X)[0], (X - W) * W)


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "linked folder"])
def test_weights_outside_the_folder_are_refused(tmp_path, way):
    outside = tmp_path / "private.bin"
    outside.write_bytes(W.tobytes())
    location = {
        "parent": "../private.bin",
        "absolute": outside,
        "link": "link",
        "linked folder": "up/private.bin",
    }[way]
    path = external(tmp_path / "model", location)
    (path.parent / "link").symlink_to(outside)
    (path.parent / "up").symlink_to(tmp_path)
    with pytest.raises(ValueError, match="outside the model's folder"):
        Predictor(path)


@pytest.mark.parametrize("store", ["models--me--adder/blobs", "blobs/ab", "elsewhere"])
def test_links_of_the_hub_cache_are_followed_into_its_stores_only(tmp_path, store):
    blobs = external(tmp_path / "models--me--adder/blobs").parent
    (tmp_path / store).mkdir(parents=True, exist_ok=True)
    (tmp_path / store / "content").write_bytes(W.tobytes())
    (blobs / "etag").symlink_to(tmp_path / store / "content")
    folder = blobs.parent / "snapshots/commit/onnx"
    folder.mkdir(parents=True)
    (folder / "model.onnx").symlink_to("../../../blobs/model.onnx")
    (folder / "weights.bin").symlink_to("../../../blobs/etag")
    if store == "elsewhere":
        with pytest.raises(ValueError, match="outside the model's folder"):
            Predictor(folder / "model.onnx")
    else:
        assert_same(Predictor(folder.parent)(X)[0], X + W)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"offset": 4}, "cut short"),
        ({"offset": -4}, "cut short"),
        ({"length": 8}, "needs 24 bytes"),
    ],
)
def test_external_data_of_the_wrong_size(tmp_path, entries, message):
    (tmp_path / "weights.bin").write_bytes(W.tobytes())
    with pytest.raises(ValueError, match=f"the tensor 'w': .*{message}"):
        Predictor(external(tmp_path, **entries))


def test_missing_external_data_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"keeps weights in 'weights\.bin'"):
        Predictor(external(tmp_path))


@pytest.mark.parametrize("name", ["model.onnx", "only.onnx", "onnx/model.onnx"])
def test_a_folder_that_holds_a_model(tmp_path, name):
    (tmp_path / "onnx").mkdir()
    saved(tmp_path, adder(), name)
    assert_same(Predictor(tmp_path)(X)[0], X + W)


def test_a_file_without_its_extension(tmp_path):
    (tmp_path / "download").write_bytes(adder().SerializeToString())
    assert_same(Predictor(tmp_path / "download")(X)[0], X + W)


def test_sparse_weights_and_unsorted_nodes(tmp_path):
    proto = model([node("Neg", "t"), node("Add", "x w", "t")], {"x": X})
    parts = (
        numpy_helper.from_array(np.float32([7, 8]), "w"),
        numpy_helper.from_array(np.int64([1, 5])),
    )
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    assert Predictor(saved(tmp_path, proto))(X)[0].tolist() == [[-1, -8, -1], [-1, -1, -9]]


def test_all_missing_operators_are_named_at_once(write):
    branch = graph([node("DFT", "t1", "u")], {}, "u")
    nodes = [
        node("Det", "x", "t0"),
        node("Fused", "t0 text", "t1", domain="com.example"),
        node("If", "x", "t2", then_branch=branch, else_branch=branch),
        node("Bernoulli", "t2", "t3"),
        node("Evil\x1b[2J", "t3"),
        node("Unique", "x", "unused"),
    ]
    path = write(nodes, {"x": X}, "y", {"text": np.array(["a"], object)})
    with pytest.raises(ValueError, match="not supported") as caught:
        Predictor(path)
    assert str(caught.value).endswith(
        r"['Bernoulli', 'DFT', 'Det', 'Evil\x1b[2J', 'com.example.Fused']"
    )


@pytest.mark.parametrize(
    ("nodes", "options", "message"),
    [
        ([node("Add", "x ghost")], {}, "nothing makes the value 'ghost'"),
        ([node("Neg", "t"), node("Neg", "y", "t")], {}, "depends on itself"),
        ([node("Neg", "x"), node("Abs", "x")], {}, "two nodes make the value 'y'"),
        ([node("Add", "x")], {}, "'Add' node 'y': missing a required argument"),
        ([node("Where", "x _ x")], {}, "is left out"),
        ([node("Relu", "x", strength=2)], {}, "unexpected keyword argument 'strength'"),
        ([node("Gelu", "x", approximate="fast")], {}, "approximate must be one of"),
        ([node("Cast", "x", to=TensorProto.COMPLEX64)], {}, "type COMPLEX64 are not supported"),
        ([node("Add", "x x")], {"opset": 6}, "opset 6; convert"),
        ([node("Add", "x x")], {"opset": 999}, "opset 999"),
    ],
)
def test_faults_are_named_at_load(write, nodes, options, message):
    with pytest.raises(ValueError, match=rf"cannot load '.*model\.onnx': .*{message}"):
        Predictor(write(nodes, {"x": X}, **options))


def test_a_function_that_calls_itself(write):
    call = node("Again", "x", domain="own")
    function = helper.make_function("own", "Again", ["x"], ["y"], [call], [])
    with pytest.raises(ValueError, match="'Again' calls itself"):
        Predictor(write([call], {"x": X}, functions=[function]))


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (node("MatMul", "x x", name="layer.3"), r"MatMul node 'layer\.3': .*inner lengths"),
        (node("BatchNormalization", "x v v v v", training_mode=1), "training mode"),
        (node("BatchNormalization", "x v v v v", "y a b"), "has 3 outputs, but gives 1"),
    ],
)
def test_a_fault_while_running_names_its_node(write, faulty, message):
    with pytest.raises(ValueError, match=message):
        Predictor(write([faulty], {"x": X}, "y", {"v": X[0]}))(X)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an ONNX model"),
        (b"<html>", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_what_is_not_a_model(tmp_path, content, message):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        Predictor(tmp_path / "model.onnx")


def test_every_truncation_is_refused(tmp_path):
    data, path = adder().SerializeToString(), tmp_path / "model.onnx"
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="cut short"):
            Predictor(path)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "bool"])
def test_large_weights_are_read_from_their_place_in_the_file(tmp_path, rng, dtype):
    weights = {name: rng.integers(0, 3, (150, 200)).astype(dtype) for name in "vw"}
    proto = model([node("Concat", "v w", axis=0)], {}, "y", weights)
    proto.doc_string = proto.graph.doc_string = "-" * 20_000
    (joined,) = Predictor(saved(tmp_path, proto))()
    np.testing.assert_array_equal(joined, np.concatenate(list(weights.values())))

    data, path = proto.SerializeToString(), tmp_path / "damaged.onnx"
    for length in range(1, len(data), 4999):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="cut short"):
            Predictor(path)
    proto.graph.initializer[0].dims[0] += 1
    with pytest.raises(ValueError, match=r"the tensor 'v': .* needs \d+ bytes, but there are"):
        Predictor(saved(tmp_path, proto))


def test_changed_bytes_give_a_result_or_a_plain_error(tmp_path, rng, normal):
    nodes = [
        node("Pad", "x pads", "a"),
        node("Conv", "a w", "b", strides=[1, 2], auto_pad="VALID"),
        node("Constant", "", "c", value_floats=[2.0]),
        node("Mul", "b c", "d"),
        node("Shrink", "d", "e", lambd=0.1),
        node("ReduceMean", "e", axes=[1]),
    ]
    x = normal(1, 1, 4, 4)
    weights = {"pads": np.int8([0, 0, 1, 1] * 2), "w": normal(2, 1, 1, 1)}
    data = model(nodes, {"x": x}, {"y": ("float32", [1, 1, 6, 3])}, weights).SerializeToString()
    path, results = tmp_path / "model.onnx", 0
    for _ in range(1500):
        changed = bytearray(data)
        changed[rng.integers(len(data))] ^= 1 << rng.integers(8)
        path.write_bytes(changed)
        with suppress(ValueError, IndexError):
            predictor = Predictor(path)
            if [desc.dtype for desc in predictor.inputs] == [x.dtype]:
                results += len(predictor(x))
    assert 0 < results < 1500


def test_weights_are_held_once(write, normal):
    w = normal(512, 512)
    path = write([node("Gemm", "x w", transB=1)], {"x": ("float32", ["n", 512])}, "y", {"w": w})
    gc.collect()
    before = nd.live_bytes()
    predictor = Predictor(path)
    assert nd.live_bytes() - before < 1.1 * w.nbytes
    for count in 1, 2, 3:
        predictor(normal(count, 512))
    gc.collect()
    assert nd.live_bytes() - before < 2.2 * w.nbytes  # and once packed, for all the programs


def test_onnx_is_imported_only_when_needed():
    run_python("import sys, ndbridge.infer; assert 'onnx' not in sys.modules")
