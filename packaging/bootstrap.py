"""Makes .venv with Skyloupe in it, and then runs Skyloupe or its checks, on any system.

python packaging/bootstrap.py setup | run [ARGUMENTS] | test [PYTEST'S ARGUMENTS]

The .sh and .bat files beside it only find a Python for it. It needs only the standard library, and
an old Python can read it far enough to be refused.
"""

# ruff: noqa: RUF001 (Chinese punctuation)

import ctypes
import locale
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(os.path.abspath(__file__)).parents[1]  # noqa: PTH100 (a mapped drive stays short)
VENV = ROOT / ".venv"
ON_WINDOWS = sys.platform == "win32"
PYTHON = VENV / ("Scripts/python.exe" if ON_WINDOWS else "bin/python")
INSTALLED = VENV / "installed-pyproject.toml"

# Windows allows 259 characters, and the deepest files of torch and transformers take 150.
LONGEST_ROOT = 100
VISUAL_CPP = "msvcp140.dll", "msvcp140_atomic_wait.dll", "vcruntime140_threads.dll"
CHECKS = (
    ("-m", "ruff", "check"),
    ("-m", "ruff", "format", "--check"),
    ("-m", "mypy"),
    ("-c", "from importlinter.cli import lint_imports_command as main; main()"),
)


def in_users_language(english: str, chinese: str) -> str:
    """Skyloupe's own translations cannot be loaded before it is installed."""
    language = (locale.getlocale()[0] or "").lower()
    return f"{english}\n{chinese}" if language.startswith(("zh", "chinese")) else english


def set_up() -> None:
    """Does nothing if all is in place."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if INSTALLED.is_file() and INSTALLED.read_bytes() == wanted and works("-c", ""):
        return
    make_paths_relative()  # in case the last set-up was stopped
    if not works("-m", "pip", "--version"):
        check_machine()
        install(sys.executable, "-m", "venv", "--clear", VENV)
    text = in_users_language(
        "Installing Skyloupe into .venv. With torch, this takes a few minutes.",
        "正在把 Skyloupe 安装到 .venv。其中包含 torch，需要几分钟。",
    )
    print(text, file=sys.stderr, flush=True)
    install(PYTHON, "-m", "skyloupe_models.install_torch", folder=ROOT / "models")
    install(PYTHON, "-m", "pip", "install", "--editable", ".[dev]")
    make_paths_relative()
    INSTALLED.write_bytes(wanted)


def works(*words: str) -> bool:
    return PYTHON.exists() and not subprocess.run([PYTHON, *words], capture_output=True).returncode


def install(*command: object, folder: Path = ROOT) -> None:
    # pip prints paths, and into a file or a pipe it fails on letters that the code page lacks.
    environment = {"PYTHONIOENCODING": ":backslashreplace", **os.environ}
    if subprocess.call(list(map(str, command)), cwd=folder, env=environment, stdout=sys.stderr):
        text = in_users_language(
            "The set-up failed, and the lines above say why. Run this again to go on. "
            "docs/installing.md has help with mirrors, proxies and versions of Python.",
            "安装失败，原因见上方信息。再次运行即可继续安装。"
            "关于镜像、代理和 Python 版本，请参阅 docs/installing.md。",
        )
        sys.exit(text)


def check_machine() -> None:
    """Finds, before the long download, what would make it fail."""
    if sys.version_info < (3, 11):  # noqa: UP036
        text = in_users_language(
            "Skyloupe needs Python 3.11 or later. Name one, as in: PYTHON=python3.12",
            "Skyloupe 需要 Python 3.11 或更高版本。请指定一个，例如：PYTHON=python3.12",
        )
        sys.exit(text)
    if ON_WINDOWS and len(str(ROOT)) > LONGEST_ROOT and not allows_long_paths():
        text = in_users_language(
            "This folder's path is too long for the files of torch. "
            "Move the folder to a short path, such as C:\\skyloupe, and run this again.",
            "此文件夹的路径太长，放不下 torch 的文件。"
            "请把它移到较短的路径（例如 C:\\skyloupe），然后再次运行。",
        )
        sys.exit(text)
    if ON_WINDOWS and not all(map(loads, VISUAL_CPP)):
        text = in_users_language(
            "torch needs the latest Microsoft Visual C++ Redistributable (x64). Install it from "
            "Microsoft, and run this again. If you are no administrator, see docs/installing.md.",
            "torch 需要最新的 Microsoft Visual C++ 可再发行程序包（x64）。请从微软官网安装，"
            "然后再次运行。如果没有管理员权限，请参阅 docs/installing.md。",
        )
        sys.exit(text)


def allows_long_paths() -> bool:
    ask = getattr(ctypes.WinDLL("ntdll"), "RtlAreLongPathsEnabled", None)
    return bool(ask and ask() & 0xFF)  # it returns one byte


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def make_paths_relative() -> None:
    """Leaves only ASCII in the file that puts the source on the path, on Windows.

    It is written in UTF-8, but Python before 3.13 reads it in the code page of Windows, and then
    finds nothing or does not start.
    """
    for file in VENV.glob("Lib/site-packages/_*skyloupe.pth"):
        names = [Path(line).name for line in file.read_text(encoding="utf-8").splitlines()]
        lines = [os.path.relpath(ROOT / name, file.parent) for name in names]
        file.write_text("\n".join(lines), encoding="ascii")


def run(arguments: "list[str]") -> int:
    command = [str(PYTHON), "-P", "-m", "skyloupe", *arguments]
    if not ON_WINDOWS:
        os.execv(PYTHON, command)
    with subprocess.Popen(command) as skyloupe:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches Skyloupe, which ends itself
        return skyloupe.wait()


def test(arguments: "list[str]") -> int:
    # The tests read and write their own files as UTF-8, which is not the default on Windows.
    path = f"{PYTHON.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    environment = {**os.environ, "PATH": path, "PYTHONUTF8": "1"}
    for words in (*CHECKS, ("-m", "pytest", *arguments)):
        code = subprocess.call([PYTHON, *words], cwd=ROOT, env=environment)
        if code:
            return code
    return 0


def main() -> None:
    jobs = {"setup": lambda _: 0, "run": run, "test": test}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    set_up()
    sys.exit(jobs[sys.argv[1]](sys.argv[2:]))


if __name__ == "__main__":
    main()
