"""Wherever Ctrl-C strikes a save or a load, it is raised as itself and leaves nothing half done."""

import gc
import os
import sys

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train
from ndbridge.infer import DataDesc, Predictor
from ndbridge.infer._cli.drawing import Gallery
from robustness.endurance.striking import interrupted_everywhere

FORMATS = ["npy", "npz", "safetensors", "params"]


def descriptors():
    gc.collect()
    return len(os.listdir("/proc/self/fd"))  # noqa: PTH208


@pytest.fixture(autouse=True)
def nothing_is_left_open(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # thousands of them would be slow
    if sys.version_info >= (3, 13):  # it reports that a half-made zip entry cannot be closed
        monkeypatch.setattr(sys, "unraisablehook", lambda _: None)
    before = descriptors()
    yield
    assert descriptors() == before


def check_saves(save, path):
    save()
    new = path.read_bytes()
    for place in interrupted_everywhere(save, prepare=lambda: path.write_bytes(b"old")):
        assert path.read_bytes() in (b"old", new), place
        assert list(path.parent.iterdir()) == [path], place


@pytest.mark.parametrize("suffix", FORMATS)
def test_saving_arrays(tmp_path, suffix):
    path, array = tmp_path / f"a.{suffix}", nd.arange(6.0).reshape(2, 3)
    check_saves(lambda: nd.save(path, array if suffix == "npy" else [array, array.T]), path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_loading_arrays(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    nd.save(path, nd.arange(3.0))
    for _ in interrupted_everywhere(lambda: nd.load(path)):
        pass
    assert nd.load(path).tolist() == [0, 1, 2]


@pytest.fixture
def saved(tmp_path_factory):
    path, weights = tmp_path_factory.mktemp("saved") / "m.ndb", nd.arange(2.0)
    Predictor(lambda x: x + weights, inputs=[DataDesc("x", (2,), nd.float64)]).save(path)
    return path


def test_saving_a_model(saved, tmp_path):
    predictor = Predictor(saved)
    check_saves(lambda: predictor.save(tmp_path / "m.ndb"), tmp_path / "m.ndb")
    assert predictor.predict(np.ones(2))[0].tolist() == [1, 2]


def test_loading_a_model(saved):
    for _ in interrupted_everywhere(lambda: Predictor(saved)):
        pass
    assert Predictor(saved).predict(np.ones(2))[0].tolist() == [1, 2]


def test_saving_a_drawing(tmp_path):
    pixels = nd.zeros((4, 4, 3), dtype=nd.uint8)
    check_saves(lambda: Gallery(tmp_path, []).save("a.png", pixels, []), tmp_path / "a.boxes.png")


def test_a_checkpoint_is_loaded_whole_or_not_at_all(tmp_path):
    model = train.Sequential(train.Dense(2), train.Dense(2)).initialize(np.ones((1, 2)), seed=0)
    trainer, best = train.Trainer(model, train.cross_entropy, train.Adam(0.1), seed=0), nd.zeros(1)
    old, new, now = (tmp_path / f"{name}.safetensors" for name in ("old", "new", "now"))
    trainer.save(old, best=best)
    trainer.step(np.ones((1, 2)), np.array([1]))
    best += 1
    trainer.save(new, best=best)

    for place in interrupted_everywhere(
        lambda: trainer.load(new, best=best), prepare=lambda: trainer.load(old, best=best)
    ):
        trainer.save(now, best=best)
        assert now.read_bytes() in (old.read_bytes(), new.read_bytes()), place
