"""Packages and other platforms. Each test compiles the whole core."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

from support.paths import HEADERS, ROOT

pytestmark = pytest.mark.slow

DOCTEST = Path("/usr/include/doctest")
USES = ["tables/test_tables.py", "estimators/test_running.py", "solvers/test_decisions.py"]


def need(*programs):
    if absent := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(absent)}")


@pytest.fixture
def run(tmp_path):
    """Runs a command outside the checkout, with nothing of it on Python's path."""

    def command(*words, **variables):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            words, cwd=tmp_path, env=env | variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout

    return command


@pytest.fixture
def conda(run, tmp_path):
    """Installs packages of conda-forge, and returns the folder of their programs."""
    need("micromamba")

    def create(*packages):
        run("micromamba", "create", "-qy", "-p", tmp_path / "conda", "-c", "conda-forge", *packages)
        return tmp_path / "conda" / "bin"

    return create


def use(run, *packages):
    """The demo, and those tests that need little else, on what is installed in `env`."""
    assert "certified" in run("env/bin/dualfit", "demo")
    needed = "pytest", "hypothesis", "polars", "onnx", "onnxruntime"
    run("env/bin/pip", "install", "--only-binary=:all:", *needed, *packages)
    run("env/bin/pytest", "-q", "-pno:cacheprovider", *(ROOT / "tests" / path for path in USES))


def test_the_wheel_needs_no_compiler_no_avx_and_only_the_lowest_dependencies(run, tmp_path):
    need("make", "qemu-x86_64")
    run("make", "-C", ROOT, "wheel", f"DIST={tmp_path / 'dist'}", f"VENV={sys.prefix}")
    (sdist,), (wheel,) = tmp_path.glob("dist/*.tar.gz"), tmp_path.glob("dist/*manylinux*.whl")
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if name.endswith((".so", ".o", ".a"))]
    with zipfile.ZipFile(wheel) as archive:
        assert {"dualfit/py.typed", "dualfit/_core.pyi"} <= set(archive.namelist())
        assert all(name.startswith("dualfit") for name in archive.namelist())
        assert [name for name in archive.namelist() if re.match("dualfit.libs/libgomp", name)]

    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [each.replace(">=", "==") + ".*" for each in declared]
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "--only-binary=:all:", wheel, *lowest, PATH="")
    # Before pandas comes, which imports a part of this pyarrow that needs a newer processor.
    old_python = ("qemu-x86_64", "-cpu", "Nehalem", "env/bin/python")
    chosen = run(*old_python, "-c", "from dualfit import _core; print(*_core.instruction_sets())")
    assert chosen.split() == ["baseline"]
    assert "certified" in run(*old_python, "-m", "dualfit", "demo")
    use(run, "pandas", *lowest)


def test_the_newest_python_installs_from_git_with_clang_libcxx_and_no_openmp(run, conda, tmp_path):
    need("git", "clang++")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    run(conda("python") / "python", "-m", "venv", "env")
    settings = ("-Ccmake.build-type=None", "-Ccmake.define.DUALFIT_OPENMP=OFF")
    compiler = {"CXX": "clang++", "CXXFLAGS": "-stdlib=libc++"}
    run("env/bin/pip", "install", f"git+{ROOT.as_uri()}@{commit}", *settings, **compiler)
    (module,) = tmp_path.glob("env/lib/python*/site-packages/dualfit/_core*.so")
    assert b"libc++.so" in module.read_bytes()
    assert b"omp_get_thread_num" not in module.read_bytes()
    assert "certified" in run("env/bin/dualfit", "demo")


@pytest.fixture
def embed(run, tmp_path):
    """Builds examples/embed, and runs it and whatever else CTest knows of."""

    def build(folder, *options, **variables):
        run(
            *("cmake", "-S", ROOT / "examples" / "embed", "-B", folder, "-G", "Ninja"),
            f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'};{HEADERS}",
            *("-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON", "-DCMAKE_BUILD_TYPE=None", *options),
        )
        run("cmake", "--build", folder)
        return run(
            "ctest", "--test-dir", folder, "--output-on-failure", "--no-tests=error", **variables
        )

    return build


@pytest.fixture
def with_tests(tmp_path):
    """The options that build the core too, and its tests, whatever the compiler's own headers."""
    if not DOCTEST.exists():
        pytest.skip("needs doctest")
    shutil.copytree(DOCTEST, tmp_path / "include" / "doctest")
    config = tmp_path / "prefix" / "cmake" / "doctestConfig.cmake"
    config.parent.mkdir(parents=True)
    config.write_text(
        "add_library(doctest::doctest INTERFACE IMPORTED)\n"
        f"target_include_directories(doctest::doctest INTERFACE {tmp_path / 'include'})\n"
    )
    return f"-DDUALFIT_SOURCE={ROOT}", "-DDUALFIT_TESTS=ON", "-DDUALFIT_WERROR=ON"


def test_gcc_10(conda, embed, with_tests):
    compiler = conda("gxx_linux-64=10", "sysroot_linux-64=2.17") / "x86_64-conda-linux-gnu-g++"
    assert ": core " in embed("built", *with_tests, f"-DCMAKE_CXX_COMPILER={compiler}")


def test_windows_under_wine(run, embed, with_tests, tmp_path):
    need(compiler := "x86_64-w64-mingw32-g++-posix", "wine")
    libraries = [
        run(compiler, f"-print-file-name={name}.dll") for name in ("libgomp-1", "libwinpthread-1")
    ]
    tested = embed(
        "built",
        *with_tests,
        *("-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_SYSTEM_PROCESSOR=AMD64"),
        f"-DCMAKE_CXX_COMPILER={compiler}",
        "-DCMAKE_CROSSCOMPILING_EMULATOR=wine",
        WINEPREFIX=str(tmp_path / "wine"),
        WINEDEBUG="-all",
        WINEPATH=";".join(str(Path(dll.strip()).parent) for dll in libraries),
    )
    assert ": core " in tested


def test_a_shared_library_for_aarch64_as_a_subdirectory_and_installed(
    run, embed, with_tests, tmp_path
):
    need("aarch64-linux-gnu-g++", "qemu-aarch64")
    arm = (
        *("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"),
        "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
        "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/aarch64-linux-gnu",
    )
    assert ": core " in embed(
        "within", *arm, *with_tests, "-DBUILD_SHARED_LIBS=ON", "-DDUALFIT_INSTALL=ON"
    )
    run("cmake", "--install", "within", "--prefix", tmp_path / "prefix")
    assert list(tmp_path.glob("prefix/lib*/**/libdualfit.so.0.2"))
    embed("beside", *arm)
