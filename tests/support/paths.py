"""Where the tests find things."""

import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = ROOT / "tests"
EIGEN = Path(sysconfig.get_path("purelib")) / "cmeel.prefix"
