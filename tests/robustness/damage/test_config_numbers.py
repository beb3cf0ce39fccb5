"""Python writes NaN and Infinity into JSON without complaint."""

import json

import pytest

from ndbridge.infer import Classifier
from support.tiny_resnets import Timm


@pytest.mark.parametrize("number", [float("nan"), float("inf")])
def test_a_setting_that_is_no_number_is_named(tmp_path, number):
    path = Timm().write(tmp_path) / "config.json"
    config = json.loads(path.read_text())
    config["pretrained_cfg"]["crop_pct"] = number
    path.write_text(json.dumps(config))
    with pytest.raises(ValueError, match=f"crop_pct must hold numbers, not {number}"):
        Classifier(tmp_path)
