"""Runs a page's code blocks in order, in the current folder, as its reader would."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import dualfit as dl
from support.paths import HEADERS, ROOT

# Installing and testing are what `make test` is in the middle of, so here they are only checked.
SHELL = f"""set -e -o pipefail
dualfit() {{ {shlex.quote(sys.executable)} -m dualfit "$@"; }}
cmake() {{ (cd {shlex.quote(str(ROOT))} && command cmake "$@"); }}
make() {{ command make --dry-run -C {shlex.quote(str(ROOT))} "$@"; }}
pip() {{ [ "$*" = "install ." ]; }}
"""
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(manual LANGUAGES CXX)
find_package(Eigen3 REQUIRED NO_MODULE)
add_executable(my_program main.cpp)
target_link_libraries(my_program PRIVATE Eigen3::Eigen)
"""


def blocks(page):
    """(language, text) of each. An indented block has no language."""
    tokens = MarkdownIt().parse(page.read_text("utf-8"))
    return [
        (token.info, token.content) for token in tokens if token.type in ("fence", "code_block")
    ]


def build_folder():
    if not (peer := os.environ.get("DUALFIT_PEER")):
        pytest.skip("needs the C++ build: set DUALFIT_PEER to its dualfit_peer program")
    return Path(peer).parents[2]


def run(*words, **variables):
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, f"{words[-1]}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout + done.stderr


NUMBER = r"~?-?\d(?:[\d,]*\d)?(?:\.\d+)?(?:e[-+]\d+)?"


def near(shown, printed, share):
    """Another processor rounds differently, which moves a local solver's answer a little."""
    a, b = (float(re.sub("[~,]", "", text)) for text in (shown, printed))
    rough = 5 if "~" in shown else 1  # an estimated price
    return abs(a - b) <= rough * max(0.05 * abs(a), 1 if share else 0.01)


def assert_shown(shown, printed):
    """Every word must be as shown, and every figure nearly so."""
    printed = " ".join(printed.split())
    for line in set(shown.splitlines()) - {"...", ""}:
        parts = re.split(f"({NUMBER})", " ".join(line.split()))
        words, numbers = parts[::2], parts[1::2]
        pattern = f"({NUMBER})".join(map(re.escape, words))
        assert any(
            all(map(near, numbers, found.groups(), [word[:1] == "%" for word in words[1:]]))
            for found in re.finditer(pattern, printed)
        ), f"{line}\nis not in\n{printed}"


def shell(script):
    script = re.sub(r"\S+/dualfit_machine\b", r"test -x \g<0>", script)  # `make bench` runs it
    # A new build folder would take minutes to fill, so the tests' own stands in for it.
    script = re.sub(r"\bbuild/\w+", lambda _: shlex.quote(str(build_folder())), script)
    return run("bash", "-c", SHELL + script, HOME=os.getcwd())


def console(text, as_shown):
    """Commands after `$`, each with its output. Only `echo $?` can excuse one that fails."""
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
    assert steps
    for (command, shown), (following, status) in zip(steps, [*steps[1:], ("", "")], strict=True):
        if command != "echo $?":
            expected = int(status) if following == "echo $?" else 0
            printed = shell(f"set +e; {command}\n[ $? = {expected} ]")
            assert_shown(shown if as_shown else "", printed)


def program(cmake, cpp):
    """The page's C++ is the body of main, and links the library that its commands installed."""
    includes = "".join(re.findall(r"^#include .*\n", cpp, re.M))
    body = re.sub(r"^#include .*\n", "", cpp, flags=re.M)
    Path("main.cpp").write_text(f"{includes}\nint main() {{\n{body}}}\n")
    Path("CMakeLists.txt").write_text(PROJECT + cmake)
    prefixes = f"{Path.cwd() / '.local'};{HEADERS}"
    run("cmake", "-S", ".", "-B", "made", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefixes}")
    run("cmake", "--build", "made")
    assert run("made/my_program")


def patched(diff):
    """The new text of each file. A hunk has no line numbers, so its context must stand once."""
    texts = {}
    for name, hunks in re.findall(r"^--- (.*)\n((?:(?!--- ).*\n)*)", diff, re.M):
        text = texts.get(name) or (ROOT / name).read_text("utf-8")
        for hunk in hunks.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(x[1:] for x in lines if x[0] != mark) for mark in "+-")
            assert text.count(f"\n{old}") == 1, f"{name} must have this once:\n{old}"
            text = text.replace(f"\n{old}", f"\n{new}")
        texts[name] = text
    return texts


def extended(diff, python):
    """Runs `python` on a copy of the package, with changed files linked ahead of the library."""
    build, sources = build_folder(), []
    shutil.copytree(Path(dl.__file__).parent, "dualfit", ignore=shutil.ignore_patterns("*.so"))
    for name, text in patched(diff).items():
        path = Path(name).relative_to("python" if name.endswith(".py") else Path(name).parent)
        path.write_text(text, "utf-8")
        sources += [path] * (path.suffix == ".cpp")
    run(
        *("c++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-fopenmp"),
        *(f"-I{ROOT}/cpp/include", f"-I{ROOT}/cpp/src", "-o", "dualfit/_core.so", *sources),
        *(*build.glob("CMakeFiles/_core.dir/**/*.o"), build / "libdualfit.a"),
    )
    run(sys.executable, "-W", "error", "-c", python)


def run_page(page, as_shown=True):
    """`as_shown` also compares what is printed with what the page shows."""
    found = blocks(page)

    def joined(wanted):
        return "".join(text for language, text in found if language == wanted)

    if joined("diff"):
        extended(joined("diff"), joined("python"))
        found = [block for block in found if block[0] not in ("diff", "python")]
    names, printed = {"__name__": "__main__"}, ""
    for language, text in found:
        output = io.StringIO()
        match language:
            case "python":
                with redirect_stdout(output):
                    exec(compile(text, page.name, "exec"), names)
            case "text":  # the output of the Python before it, if that had any; or else a formula
                assert_shown(text if printed and as_shown else "", printed)
            case "sh":
                shell(text)
            case "console":
                console(text, as_shown)
            case "cpp" | "cmake" | "{eval-rst}":  # compiled below, or run as the site is built
                pass
            case _:
                pytest.fail(f"Fence this block with a language that is run:\n{text}")
        printed = output.getvalue()
    if joined("cpp") or joined("cmake"):
        program(joined("cmake"), joined("cpp"))
