"""Packages and other platforms. Each test compiles the whole core."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from support.paths import HEADERS, ROOT

pytestmark = pytest.mark.slow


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


def test_the_sdist_builds_a_wheel_that_runs_without_avx(run, tmp_path):
    need("qemu-x86_64")
    run(sys.executable, "-m", "build", ROOT, "--outdir", "dist")  # the wheel is from the sdist
    (sdist,), (wheel,) = tmp_path.glob("dist/*.tar.gz"), tmp_path.glob("dist/*.whl")
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if name.endswith((".so", ".o", ".a"))]
    with zipfile.ZipFile(wheel) as archive:
        assert {"dualfit/py.typed", "dualfit/_core.pyi"} <= set(archive.namelist())
        assert all(name.startswith("dualfit") for name in archive.namelist())

    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", wheel)
    assert "certified" in run("env/bin/dualfit", "demo")
    old_python = ("qemu-x86_64", "-cpu", "Nehalem", "env/bin/python")
    chosen = run(*old_python, "-c", "from dualfit import _core; print(*_core.instruction_sets())")
    assert chosen.split() == ["baseline"]
    assert "certified" in run(*old_python, "-m", "dualfit", "demo")


def test_pip_installs_from_git_with_clang_and_no_openmp(run, tmp_path):
    need("git", "clang++")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    run(sys.executable, "-m", "venv", "env")
    settings = ("-Ccmake.build-type=None", "-Ccmake.define.DUALFIT_OPENMP=OFF")
    run("env/bin/pip", "install", f"git+{ROOT.as_uri()}@{commit}", *settings, CXX="clang++")
    assert "certified" in run("env/bin/dualfit", "demo")
    (module,) = tmp_path.glob("env/lib/*/site-packages/dualfit/_core*.so")
    assert b"clang version" in module.read_bytes()
    assert b"omp_get_thread_num" not in module.read_bytes()


def test_a_shared_library_for_aarch64_as_a_subdirectory_and_installed(run, tmp_path):
    need("aarch64-linux-gnu-g++", "qemu-aarch64")

    def build(folder, *options):
        run(
            *("cmake", "-S", ROOT / "examples" / "embed", "-B", folder, "-G", "Ninja"),
            *("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"),
            "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
            "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/aarch64-linux-gnu",
            f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'};{HEADERS}",
            *("-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON", "-DCMAKE_BUILD_TYPE=None", *options),
        )
        run("cmake", "--build", folder)
        return run("ctest", "--test-dir", folder, "--output-on-failure", "--no-tests=error")

    switches = ["BUILD_SHARED_LIBS", "DUALFIT_INSTALL", "DUALFIT_TESTS", "DUALFIT_WERROR"]
    tested = build("within", f"-DDUALFIT_SOURCE={ROOT}", *(f"-D{name}=ON" for name in switches))
    assert ": core " in tested
    run("cmake", "--install", "within", "--prefix", tmp_path / "prefix")
    assert list(tmp_path.glob("prefix/lib*/**/libdualfit.so.0.2"))
    build("beside")
