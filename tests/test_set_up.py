"""The set-up scripts, as far as they can be tested without downloading anything."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from skyloupe.core.shell import join_command, python_command

PACKAGING = Path(__file__).parents[1] / "packaging"
windows_only = pytest.mark.skipif(sys.platform != "win32", reason="it needs Windows")

# A stand-in for Skyloupe, which repeats its arguments and fails.
ECHO = "import sys; print(ascii(sys.argv[1:])); sys.exit(3)"


@pytest.fixture
def clone(tmp_path):
    """The scripts in a folder with an awkward name, with a set-up that counts as finished."""
    root = tmp_path / "测试 (R & D)!"
    shutil.copytree(PACKAGING, root / "packaging", ignore=shutil.ignore_patterns("starter"))
    venv.create(root / ".venv", symlinks=sys.platform != "win32")
    for name in ("pyproject.toml", ".venv/installed-pyproject.toml"):
        (root / name).touch()
    (next(root.glob(".venv/**/site-packages")) / "skyloupe.py").write_text(ECHO)
    return root


def run_batch_file(clone, arguments="", **variables):
    """As Explorer starts it, but with no key to wait for."""
    kept = {x: y for x, y in os.environ.items() if not x.startswith("PYTHON")}
    return subprocess.run(
        f'"{os.environ["COMSPEC"]}" /c ""{clone}\\packaging\\run.bat" {arguments}"',
        env=kept | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def test_the_arguments_and_the_exit_code_are_passed_on(clone):
    command = sys.executable, clone / "packaging/bootstrap.py", "run", "a b", "飞"
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": ""}, capture_output=True)
    assert (result.returncode, result.stdout.strip()) == (3, rb"['a b', '\u98de']")


@windows_only
@pytest.mark.parametrize(("given", "passed"), [("", "['demo']"), ('"R & D" x', "['R & D', 'x']")])
def test_a_double_click_opens_the_demo_and_a_dropped_folder_is_passed_on(clone, given, passed):
    result = run_batch_file(clone, given, PYTHON=sys.executable)
    assert (result.returncode, result.stdout.splitlines()[0]) == (3, passed)


@windows_only
def test_without_python_it_says_what_to_do_in_both_languages(clone):
    shutil.rmtree(clone / ".venv")
    result = run_batch_file(clone, PATH=str(Path(os.environ["COMSPEC"]).parent))
    said = [text in result.stdout for text in ("none was found", "没有找到")]
    assert (result.returncode, said) == (1, [True, True])


@pytest.mark.parametrize("name", ["run.bat", "test.bat", "bootstrap.bat"])
def test_a_batch_file_reads_the_same_in_every_code_page(name):
    data = (PACKAGING / name).read_bytes()
    assert (data.isascii(), data.count(b"\n")) == (True, data.count(b"\r\n"))


def test_the_source_is_put_on_the_path_in_ascii(clone):
    (site := clone / ".venv/Lib/site-packages").mkdir(parents=True, exist_ok=True)
    folders = [clone / "app", clone / "models"]
    (file := site / "_skyloupe.pth").write_text("\n".join(map(str, folders)), encoding="utf-8")
    script = "import bootstrap; bootstrap.make_paths_relative(); bootstrap.make_paths_relative()"
    subprocess.run([sys.executable, "-c", script], cwd=clone / "packaging", check=True)
    lines = file.read_text(encoding="ascii").splitlines()
    assert [(site / line).resolve() for line in lines] == [x.resolve() for x in folders]


def test_an_advised_command_runs_in_the_shell_wherever_python_lies(clone, monkeypatch):
    python = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
    monkeypatch.setattr(sys, "executable", str(clone / ".venv" / python))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    words = ["R&D", "<b>o'hara", 'say "a & b"', "a b\\", "", "飞"]
    command = python_command(f"-m skyloupe {join_command(words)}")
    result = subprocess.run(command, shell=True, capture_output=True)
    assert result.stdout.decode().strip() == ascii(words)
