"""What a user does first, as JSON: main_job.py CHECKOUT. It needs only the installed package."""

import json
import sys
from pathlib import Path

import onnx.parser

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Predictor


def results(checkout):
    sys.path.append(str(checkout / "tests"))
    from support import workload

    classifier = Classifier("microsoft/resnet-18")
    classifier.save("resnet.ndb")
    onnx.save(
        onnx.parser.parse_model(
            '<ir_version: 10, opset_import: ["" : 17]> '
            "g (double[n, 3] x) => (double[n, 3] y) { e = Erf(x) y = Softmax(e) }"
        ),
        "model.onnx",
    )
    Predictor("model.onnx").save("small.ndb")
    checkpoint = Predictor(
        checkout / "tests/infer/mxnet/fixtures/resnet_v1", inputs=[DataDesc("data", (1, 3, 32, 32))]
    )
    noise = nd.random.Generator(0).normal(size=(1, 3, 32, 32))
    return {
        "kernels": workload.digests(),
        "float64": classifier.classify_image("cat.png", 5, dtype="float64"),
        "saved": Classifier("resnet.ndb").classify_image("cat.png", 5),
        "onnx": Predictor("small.ndb").predict([[1.0, 0.2, 0.3]])[0].tolist(),
        "mxnet": checkpoint.predict(noise)[0].tolist(),
    }


if __name__ == "__main__":
    print(json.dumps(results(Path(sys.argv[1]))))
