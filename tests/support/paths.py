"""Where the tests find things."""

import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = ROOT / "tests"
PACKAGES = Path(sysconfig.get_path("purelib"))
HEADERS = f"{PACKAGES / 'cmeel.prefix'};{PACKAGES}"  # where CMake finds Eigen and nlohmann/json
