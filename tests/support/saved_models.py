"""Small models of every kind, and the model file read by its documentation alone."""

import struct
import zlib

import cbor2
import numpy as np
import pandas as pd
import scipy.sparse
from scipy.spatial.distance import cdist
from scipy.special import expit

import dualfit as dl

HEADER = struct.Struct("<8sIIQ")
TYPED_ARRAYS = {64: "u1", 70: "<u4", 85: "<f4", 86: "<f8"}

MODELS = {
    "linear": dl.Linear(),
    "linear-through-origin": dl.Linear(fit_intercept=False),
    "additive": dl.Additive([("age", "city"), ("income", "age")], special={"age": [40]}),
    "standard-inputs": dl.MLP((9,), inputs="standard"),
    "rbf": dl.Kernel(rank=40),
    "laplacian": dl.Kernel("laplacian", rank=33, fit_intercept=False),
    "polynomial": dl.Kernel("polynomial", rank=20, degree=2),
    "relu": dl.MLP((40,)),
    "sigmoid": dl.MLP((5,), "sigmoid", fit_intercept=False),
    "deep-tanh": dl.MLP((35, 7, 9), "tanh"),
}
TASKS = ["binary", "multiclass", "regression"]


def records(rows=400, seed=0):
    """A table with every kind of column, and a target for each task."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(40, 10, rows).round(),
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10, 0.5, rows)),
            "owner": (rng.random(rows) < 0.2).astype(float),
            "sex": rng.choice(["F", "M"], rows),
            "city": rng.choice(
                np.array(["Oslo", "Köln", "東京", None]), rows, p=[0.6, 0.2, 0.1, 0.1]
            ),
            "region": rng.choice(["north", "south"], rows),
        }
    )
    signal = (X.age - 40) / 10 + (X.sex == "M") - (X.city == "Köln") + rng.normal(0, 0.7, rows)
    return X, {
        "binary": np.where(signal > 0.5, "yes", "no"),
        "multiclass": np.digitize(signal, [-0.3, 0.9]) * 10,
        "regression": 50 + 7 * signal.to_numpy(),
    }


def fitted(model, task, **options):
    X, targets = records()
    if task == "regression":
        kind, limit = dl.ConstrainedRegressor, dl.gap(dl.mean_prediction(), "region") <= 5
    else:
        kind, limit = dl.ConstrainedClassifier, dl.log_loss(by="region") <= 1.2
    options = {"constraints": [limit], "ignore": "region", "missing": "impute"} | options
    return kind(model, random_state=0, **options).fit(X, targets[task])


def scores(estimator, X):
    method = getattr(estimator, "decision_function", estimator.predict)
    return method(X).reshape(X.shape[0], -1)


def sealed(contents, version=2):
    return HEADER.pack(b"\x89DUALFIT", version, zlib.crc32(contents), len(contents)) + contents


def decode(data):
    contents = data[HEADER.size :]
    assert data == sealed(contents, HEADER.unpack_from(data)[1])

    def plain(item):
        if isinstance(item, cbor2.CBORTag):
            return np.frombuffer(item.value, TYPED_ARRAYS[item.tag])
        if isinstance(item, dict):
            return {key: plain(value) for key, value in item.items()}
        return [plain(value) for value in item] if isinstance(item, list) else item

    return plain(cbor2.loads(contents))


def encode(item, key=None):
    """The inverse of `decode`, without the header."""
    if isinstance(item, np.ndarray):
        tag = next(tag for tag, dtype in TYPED_ARRAYS.items() if item.dtype == dtype)
        return cbor2.dumps(cbor2.CBORTag(tag, item.tobytes()))
    if isinstance(item, dict) and key != "metadata":
        return b"\xbf" + b"".join(encode(k) + encode(v, k) for k, v in item.items()) + b"\xff"
    if isinstance(item, list):
        return b"\x9a" + struct.pack(">I", len(item)) + b"".join(map(encode, item))
    return b"\xfb" + struct.pack(">d", item) if isinstance(item, float) else cbor2.dumps(item)


def variants(item):
    """Copies of decoded contents with one field changed, as a fuzzer of bytes would rarely do."""
    if isinstance(item, dict):
        for key, value in item.items():
            yield from (item | {key: other} for other in variants(value))
    elif isinstance(item, list) and item:
        yield from ([], item[1:], item + item[:1])
        yield from ([other, *item[1:]] for other in variants(item[0]))
    elif isinstance(item, np.ndarray):
        huge = np.finfo(item.dtype).max if item.dtype.kind == "f" else np.iinfo(item.dtype).max
        yield from (item[:0], item[1:], np.resize(item, item.size + 1), np.full_like(item, huge))
    elif isinstance(item, bool):
        yield not item
    elif isinstance(item, int):
        yield from (0, item + 1, -(2**31), 2**31 - 1, 2**64 - 1)
    elif isinstance(item, float):
        yield from (0.0, -1e308, np.nan)
    elif isinstance(item, str):
        yield from ("", "sum")
    yield None


def hats(places, slots):
    """Each row's share in each slot."""
    return np.maximum(1 - np.abs(np.asarray(places, float)[:, None] - np.arange(slots)), 0)


def documented_curves(curves, x, levels, flagged, fill):
    if levels is None:
        knots, codes = curves["knots"], curves.get("codes", [])
        place = np.interp(x.fillna(fill), knots, np.arange(len(knots)))
        for slot, code in enumerate(codes, len(knots)):
            place[x.fillna(fill) == code] = slot
        slots = len(knots) + len(codes) + flagged
    else:
        place, slots = x.map({level: i for i, level in enumerate(levels)}), len(levels) + flagged
    place = np.where(x.isna() & bool(flagged), slots - 1, place)
    values = curves.get("values", [])
    return (hats(place, slots) @ values.reshape(slots, -1)).T if len(values) else [place]


def documented_features(file, X):
    encoding, features = file["encoding"], []
    for name, levels, flagged, fill, curves in zip(
        *(encoding[key] for key in ("names", "levels", "missing_feature", "fill")),
        encoding.get("curves") or [None] * len(encoding["names"]),
        strict=True,
    ):
        missing = [X[name].isna()] if flagged else []
        if curves is not None:
            features += list(documented_curves(curves, X[name], levels, int(flagged), fill))
        elif levels is None:
            features += [X[name].fillna(fill), *missing]
        else:
            indicators = [X[name] == level for level in levels] + missing
            features += indicators[1:] if len(indicators) == 2 else indicators
    return (np.array(features, dtype=float).T - encoding["center"]) * encoding["factor"]


def documented_axis(file, axis, places):
    """Each row's share in each of the axis's slots, and its knots' values and ranks."""
    place, kept, slots = places[:, axis["column"]], axis.get("kept", []), len(axis["shares"])
    knots = file["encoding"]["curves"][axis["column"]].get("knots", [])
    ranks = np.asarray(kept if len(kept) and len(knots) else range(len(knots)), int)
    if len(kept) and len(knots):
        value = np.interp(place, np.arange(len(knots)), knots)
        coarse = np.interp(value, knots[ranks], np.arange(len(kept)))
        place = np.where(place < len(knots), coarse, place - len(knots) + len(kept))
    elif len(kept):
        place = [list(kept).index(own) if own in kept else len(kept) for own in place]
    return hats(place, slots), np.asarray(knots)[ranks], ranks / max(len(knots) - 1, 1)


def documented_cells(file, term, places):
    cells = np.ones((len(places), 1))
    for axis in term["axes"]:
        own = documented_axis(file, axis, places)[0]
        cells = (cells[:, :, None] * own[:, None]).reshape(len(places), -1)
    return cells


def documented_wave(wave, shares, knots, ranks):
    values, slots = np.zeros(len(shares)), len(shares)
    count = len(knots) if wave >= slots else slots - (len(knots) == 0)
    if wave < slots:
        values[wave] = 1
    else:
        values[:count] = knots if wave == slots else 2**0.5 * np.cos(np.pi * (wave - slots) * ranks)
    values[:count] -= np.average(values[:count], weights=shares[:count])
    return values / np.average(values[:count] ** 2, weights=shares[:count]) ** (
        0.5 * (wave == slots)
    )


def documented_basis(file, X):
    """The features of an additive model's free weights."""
    places, columns = documented_features(file, X), []
    for term in file["terms"]:
        block = term["scales"]
        for axis in term["axes"]:
            own, *curve = documented_axis(file, axis, places)
            waves = [documented_wave(int(wave), axis["shares"], *curve) for wave in axis["waves"]]
            block = block * (own @ np.transpose(waves))
        cells = documented_cells(file, term, places)
        columns += [block, cells @ np.reshape(term.get("details", []), (-1, cells.shape[1])).T]
    return np.hstack(columns)


def documented_scores(file, X):
    h, model = documented_features(file, X), file["specification"]["model"]
    if terms := file.get("terms"):
        h = np.hstack([documented_cells(file, term, h) for term in terms])
    for layer in file.get("layers", []):
        z = h @ layer["weights"].reshape(-1, h.shape[1]).T + layer["biases"]
        h = {"relu": np.maximum(z, 0), "sigmoid": expit(z), "tanh": np.tanh(z)}[model["activation"]]
    if rows := file.get("landmarks"):
        parts = (rows["values"], rows["features"].astype(int), rows["starts"].astype(int))
        Z = scipy.sparse.csr_array(parts, (len(rows["starts"]) - 1, h.shape[1])).toarray()
        if model["kernel"] == "polynomial":
            h = (model["gamma"] * h @ Z.T + model["coef0"]) ** model["degree"]
        else:
            metric = "sqeuclidean" if model["kernel"] == "rbf" else "cityblock"
            h = np.exp(-model["gamma"] * cdist(h, Z, metric))
    return h @ file["head"].reshape(-1, h.shape[1]).T + file["intercepts"]
