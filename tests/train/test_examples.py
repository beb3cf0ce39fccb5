import re
import runpy

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from ndbridge.infer import Classifier
from support import FLOATS, ROOT
from support.jdks import JDKS


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def held_out(example):
    pictures, labels = map(np.asarray, example.digits())
    assert len({each.tobytes() for each in pictures}) == len(load_digits().images)
    return pictures[-360:], labels[-360:]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("network", ["mlp", "lenet", "resnet"])
def test_a_network_learns_the_digits(example, held_out, network, dtype, capsys):
    example.main(["--network", network, "--dtype", dtype])
    classifier, (pictures, labels) = Classifier("digits.ndb"), held_out
    found = [int(best.label) for (best,) in classifier.classify_image_batch(list(pictures), 1)]
    accuracy = np.mean(found == labels)
    assert accuracy >= 0.96
    assert classifier.dtype == dtype
    assert f"360 held-out digits: {accuracy:.2%}" in capsys.readouterr().out


@pytest.mark.skipif(not JDKS, reason="there is no JDK 17 or later")
def test_the_java_example_classifies_with_the_saved_model(example, held_out):
    example.main(["--network", "resnet", "--dtype", "float64", "--epochs", "3"])
    pictures, labels = held_out
    files = [f"{number}.png" for number in range(len(labels) - 1)]
    for picture, file in zip(pictures, files, strict=False):
        Image.fromarray(picture).save(file)
    files.append("digits.ndb.png")
    output = JDKS[0].run(ROOT / "examples/java/ClassifyImages.java", "digits.ndb", *files)
    best = output.splitlines()[1::4]
    expected = Classifier("digits.ndb").classify_image_batch(files, 1)
    assert best == [f"{each.probability:7.1%}  {each.label}" for (each,) in expected]
    assert np.mean([int(line[-1]) for line in best] == labels) > 0.9


def test_an_interrupted_run_ends_in_the_same_file(example, tmp_path, monkeypatch):
    example.main(["--epochs", "3", "--output", "unbroken.ndb"])
    step, taken = example.train.Trainer.step, []

    def interrupted(trainer, *batch):
        taken.append(trainer.steps)
        if len(taken) == 30:
            raise KeyboardInterrupt
        return step(trainer, *batch)

    monkeypatch.setattr(example.train.Trainer, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        example.main(arguments := ["--epochs", "3", "--checkpoint", "run.safetensors"])
    example.main(arguments)
    assert taken[30:] == list(range(23, 69))
    assert (tmp_path / "digits.ndb").read_bytes() == (tmp_path / "unbroken.ndb").read_bytes()


def test_another_networks_checkpoint_is_refused_and_kept(example, tmp_path):
    example.main(arguments := ["--epochs", "1", "--checkpoint", "run.safetensors"])
    saved = (tmp_path / "run.safetensors").read_bytes()
    with pytest.raises(SystemExit, match=r"error: the checkpoint .* lacks '0\.weight'"):
        example.main([*arguments, "--network", "lenet"])
    assert (tmp_path / "run.safetensors").read_bytes() == saved


def test_the_benchmark(example, capsys):
    example.main(["--benchmark", "--network", "lenet", "--dtype", "float64", "--epochs", "1"])
    assert re.search(r"\d ms a step, [\d,]+ samples a second", capsys.readouterr().out)
    assert Classifier("synthetic.ndb").dtype == "float64"


@pytest.fixture(scope="module")
def char_lstm():
    return runpy.run_path(ROOT / "examples/char_lstm.py")["main"]


def test_the_lstm_learns_a_text_by_heart(char_lstm, tmp_path, capsys):
    # What follows "the " depends on the words before it.
    line = "the cat saw the dog; the \x1bnaïve dog saw the bird\n"
    (tmp_path / "text.txt").write_text(line * 5, encoding="utf-8-sig", newline="\r\n")
    settings = "--steps 100 --features 48 --temperature 0 --length 100"
    char_lstm(["text.txt", *settings.split(), "--start", line[:24]])
    assert (line * 2).replace("\x1b", r"\x1b") in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\xff\xfea\0", "as UTF-8"), (b"", "two different"), (b"abc", r"lacks: ['z']")],
)
def test_the_lstm_refuses(char_lstm, content, message, tmp_path, capsys):
    (tmp_path / "text.txt").write_bytes(content)
    with pytest.raises(SystemExit):
        char_lstm(["text.txt", "--start", "az"])
    assert message in capsys.readouterr().err
