"""What a release stored still opens, and what is pickled now does not depend on private names."""

import io
import json
import pickle
import subprocess
import zipfile

import pytest

from ndbridge import train
from ndbridge.infer import Predictor
from robustness.released.stored import HERE, PICKLES, epoch, plain, predicts, run
from support.jdks import JAR, JDKS, QUICK_START

RELEASE = zipfile.Path(io.BytesIO((HERE / "0.1.0.zip").read_bytes()))
ANSWERS = json.loads((RELEASE / "answers.json").read_text())


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("ndbridge") or "._" not in f"{module}.{name}"
        return super().find_class(module, name)


def reopened(thing):
    return PublicOnly(io.BytesIO(pickle.dumps(thing))).load()


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("name", PICKLES)
def test_a_released_pickle_opens_whole(name, protocol):
    thing = pickle.loads((RELEASE / f"{name}.{protocol}.pickle").read_bytes())
    again = reopened(thing)
    assert [plain(PICKLES[name][1](each)) for each in (thing, again)] == [ANSWERS[name]] * 2


@pytest.mark.parametrize("name", PICKLES)
def test_a_new_pickle_names_only_public_paths(name):
    make, ask = PICKLES[name]
    assert plain(ask(reopened(make()))) == ANSWERS[name]


def test_a_pickled_trainer_goes_on_with_its_own_model():
    trainer, batches = run()
    epoch(trainer, batches)
    other, other_batches = reopened((trainer, batches))
    assert epoch(other, other_batches) == epoch(trainer, batches) == ANSWERS["checkpoint"]


def test_a_pickled_optimizer_keeps_its_schedule():
    rising = train.warm_up(train.cosine_decay(1, steps=4), 2)
    for rate in (rising, train.step_decay(1, [2, 3]), train.exponential_decay(1, 0.5, every=2)):
        assert list(map(reopened(train.SGD(rate)).rate_at, range(8))) == list(map(rate, range(8)))


class Slotted(Predictor):
    __slots__ = ("note",)


def test_a_released_subclass_keeps_its_slots(monkeypatch):
    """Python gave the state of such a class as a pair."""

    class Capturing(Predictor):
        def __setstate__(self, state):
            self.pair = state, {"note": "kept"}

    monkeypatch.setattr("ndbridge.infer._predictor.Predictor", Capturing)
    pair = pickle.loads((RELEASE / "predictor of a file.5.pickle").read_bytes()).pair
    model = object.__new__(Slotted)
    model.__setstate__(pair)
    assert (model.note, plain(predicts(model))) == ("kept", ANSWERS["predictor of a file"])


def test_a_released_checkpoint_resumes(tmp_path):
    (path := tmp_path / "run").write_bytes((RELEASE / "checkpoint.safetensors").read_bytes())
    trainer, batches = run()
    trainer.load(path, batches=batches)
    assert epoch(trainer, batches) == ANSWERS["checkpoint"]


@pytest.mark.skipif(not JDKS, reason="there is no JDK 17 or later")
def test_what_java_serialised_opens(tmp_path):
    (path := tmp_path / "java.ser").write_bytes((RELEASE / "java.ser").read_bytes())
    options = [QUICK_START, "--enable-native-access=ALL-UNNAMED", "-cp", JAR]
    command = [JDKS[0].home / "bin/java", *options, HERE / "Stored.java", path]
    assert subprocess.check_output(command, text=True) == ANSWERS["java"]
