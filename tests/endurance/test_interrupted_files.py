"""Wherever Ctrl-C strikes a save or a load, it is raised as itself and leaves nothing half done."""

import numpy as np

import ndbridge as nd
from endurance.striking import interrupted_everywhere
from ndbridge import train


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
