import os

import pytest

from support import datasets

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before any test imports onnxruntime


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("DUALFIT_NO_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"DUALFIT_NO_SKIP is set, but this test skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def adult():
    return datasets.adult()
