"""An error carries its row and column as data."""

import pickle

import numpy as np
import pytest

import dualfit as dl
from dualfit._base.errors import DataError

X = {"größe in row 9": np.arange(8.0), "b": np.ones(8)}
Y = np.arange(8.0) % 2


def spoilt(values, value):
    return np.where(np.arange(8) == 5, value, values)


@pytest.mark.parametrize(
    ("arguments", "column"),
    [
        ((X | {"größe in row 9": spoilt(Y, np.inf)}, Y), "größe in row 9"),
        ((X | {"b": spoilt(Y, np.nan)}, Y), "b"),
        ((X, spoilt(Y, np.nan)), None),
        ((X, Y, spoilt(1, -1)), None),
    ],
)
@pytest.mark.parametrize("kind", [dl.ConstrainedClassifier, dl.ConstrainedRegressor])
def test_the_place_survives_a_pickle_and_can_be_renumbered(kind, arguments, column):
    with pytest.raises(DataError, match="row 5") as raised:
        kind().fit(*arguments)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.row, error.column, str(error)) == (5, column, str(raised.value))
    assert str(error.moved(1005)) == str(error).replace("row 5", "row 1005")
