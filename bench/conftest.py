import pytest

from support import datasets
from timing import Scorecard, cores


@pytest.fixture(scope="session")
def adult():
    return datasets.adult()


@pytest.fixture
def one_core():
    with cores(1):
        yield


@pytest.fixture
def card(request):
    return Scorecard(request.path.stem.removeprefix("test_"), request.node.name)
