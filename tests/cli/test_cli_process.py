"""What only a real process shows: signals, pipes, terminals and imports."""

import os
import pty
import select
import signal
import subprocess
import termios
import time
from subprocess import PIPE

import pytest

import dualfit as dl
from support.cli import COMMAND, dualfit, loans, saved, without

EXTRAS = ["pandas", "polars", "pyarrow", "matplotlib", "python_calamine"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("process")
    data = saved(loans(30_000), folder / "data.csv")
    assert dualfit("fit", data, "--target", "repaid", "-o", folder / "m").status == 0
    return folder


def start(*arguments, **streams):
    # A runner that ignores Ctrl-C would pass that on.
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen([*COMMAND, *map(str, arguments)], preexec_fn=listen, **streams)


@pytest.mark.parametrize("command", [[], ["fit"], ["predict"], ["certify"], ["demo"]])
def test_help_has_examples_and_needs_no_heavy_import(command):
    ran = without(["numpy", "dualfit._core"], *command, "--help")
    assert (ran.status, ran.err) == (0, "")
    assert f"examples:\n  dualfit {''.join(command)}" in ran.out


def test_csv_and_the_report_work_in_the_base_install(folder, tmp_path):
    outputs = ["-o", tmp_path / "m", "--report", tmp_path / "r.html"]
    assert without(EXTRAS, "fit", folder / "data.csv", "--target", "repaid", *outputs).status == 0
    ran = without([*EXTRAS, "sklearn", "scipy"], "predict", tmp_path / "m", folder / "data.csv")
    assert (ran.status, ran.out.count("\n")) == (0, 30_001)


def test_a_closed_pipe_ends_quietly(folder):
    with start("predict", folder / "m", folder / "data.csv", stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline().startswith(b"prediction,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_full_disk_gets_one_message(folder):
    command = ["predict", folder / "m", folder / "data.csv", "--json"]
    with open("/dev/full", "w") as full, start(*command, stdout=full, stderr=PIPE) as process:
        (message,) = process.stderr.read().splitlines()
        assert (b"No space left" in message, process.wait()) == (True, 2)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_predict_streams_and_a_signal_leaves_no_file(folder, tmp_path, sent):
    output = tmp_path / "out.csv"
    with start("predict", folder / "m", "-", "-o", output, stdin=PIPE, stderr=PIPE) as process:
        process.stdin.write((folder / "data.csv").read_bytes() * 3)
        process.stdin.flush()
        deadline = time.monotonic() + 30
        while not any(path.stat().st_size for path in tmp_path.iterdir()):  # the input is open
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.send_signal(sent)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + sent)
    assert not list(tmp_path.iterdir())


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_ends_training_quietly(folder, tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = ["fit", folder / "data.csv", "--target", "repaid", "-o", tmp_path / "m"]
    shown = b""
    with start(
        *command, "--model", "mlp", "--hidden", 256, 256, stdout=PIPE, stderr=terminal
    ) as run:
        while b"objective" not in shown:
            assert select.select([screen], [], [], 60)[0]
            shown += os.read(screen, 4096)
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    while select.select([screen], [], [], 0)[0]:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"Traceback" not in shown
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("output", ["/dev/stdout", "/dev/fd/1"])
def test_output_to_a_descriptor_is_appended_where_the_shell_says(output, tmp_path):
    data, model, log = saved(loans(50), tmp_path / "d.csv"), tmp_path / "m", tmp_path / "log"
    dualfit("fit", data, "--target", "repaid", "-o", model)
    log.write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run([*COMMAND, "predict", model, data, "-o", output], stdout=stream, check=True)
    lines = log.read_text().splitlines()
    assert (lines[0], len(lines)) == ("earlier", 52)


def test_control_characters_reach_a_terminal_as_visible_text(tmp_path):
    label, frame = "y\x1b[2Kes\u202e", loans(50)
    frame = frame.replace({"yes": label, "north": label})
    data, model = saved(frame, tmp_path / "d.csv"), tmp_path / "m"
    limit = "accuracy(by='region') >= 0.1"
    ran = dualfit("fit", data, "--target", "repaid", "--require", limit, "-o", model)
    reader, terminal = os.openpty()
    subprocess.run([*COMMAND, "predict", model, data], stdout=terminal, check=True)
    for text in ran.out, os.read(reader, 1000).decode(), repr(dl.load(model).result_):
        assert r"y\x1b[2Kes\u202e" in text
        assert not {"\x1b", "\u202e"} & set(text)
    os.close(reader), os.close(terminal)
