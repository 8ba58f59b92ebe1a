"""One record from C++, against ONNX Runtime's C++ API on the same network."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import dualfit as dl
from support import datasets
from support.saved_models import decode, documented_features

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not (runtime := os.environ.get("ONNXRUNTIME_ROOT")):
        pytest.skip("set ONNXRUNTIME_ROOT to the prefix of ONNX Runtime's headers and library")
    folder = tmp_path_factory.mktemp("one_row")
    library = os.environ.get("DUALFIT_BUILD", ROOT / "build" / "test")
    found = [f"-DCMAKE_PREFIX_PATH={folder};{runtime}", "-DCMAKE_BUILD_TYPE=Release"]
    for arguments in (
        ["--install", library, "--component", "library", "--prefix", folder],
        ["-S", ROOT / "bench" / "one_row", "-B", folder, "-G", "Ninja", *found],
        ["--build", folder],
    ):
        subprocess.run(["cmake", *arguments], check=True)
    return folder / "one_row"


def bare_network(file, width):
    """The layers alone, in float32. What `to_onnx` writes also encodes, and so is slower."""
    activation = file["specification"]["model"]["activation"].capitalize()
    layers = [(layer["weights"], layer["biases"], activation) for layer in file["layers"]]
    layers.append((file["head"], file["intercepts"], "Sigmoid"))
    nodes, constants, x = [], [], "x"
    for i, (weights, biases, kind) in enumerate(layers):
        for name, array in ((f"w{i}", weights.reshape(len(biases), -1).T), (f"b{i}", biases)):
            constants.append(numpy_helper.from_array(array.astype(np.float32), name))
        nodes.append(helper.make_node("Gemm", [x, f"w{i}", f"b{i}"], [f"z{i}"]))
        x = "p" if i == len(layers) - 1 else f"a{i}"
        nodes.append(helper.make_node(kind, [f"z{i}"], [x]))
    row = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, width])
    answer = helper.make_tensor_value_info("p", TensorProto.FLOAT, [1, 1])
    graph = helper.make_graph(nodes, "bare", [row], [answer], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.parametrize(("units", "activation"), [(64, "relu"), (256, "sigmoid")])
def test_one_row(units, activation, program, adult, one_core, card, tmp_path):
    saved, graph, rows = tmp_path / "m.dualfit", tmp_path / "m.onnx", tmp_path / "rows.f32"
    network = dl.ConstrainedClassifier(
        dl.MLP(units, activation, inputs="standard"), solver=dl.Stochastic(3)
    )
    network.set_params(random_state=0).fit(adult.X, adult.y).save(saved)
    file = decode(saved.read_bytes())
    encoded = documented_features(file, adult.X_test).astype(np.float32)
    encoded.tofile(rows)
    graph.write_bytes(bare_network(file, encoded.shape[1]).SerializeToString())

    command = [program, saved, datasets.folder() / "adult-test.csv", graph, rows]
    printed = subprocess.check_output(command, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"})
    *figures, version = printed.decode().split()
    ours, theirs, allocations, difference = map(float, figures)
    assert allocations == 0
    assert difference <= 1e-5
    work = f"one Adult record from C++, {units} {activation} units"
    times = (f"{1e6 * seconds:.2f} µs" for seconds in (ours, theirs))
    card.add(work, next(times), f"ONNX Runtime {version}", next(times), theirs / ours, at_least=3)
    card.check()
