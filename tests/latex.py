"""Compiling a table as a paper would."""

import shutil
import subprocess

import pytest


def compile_tables(folder, *tables, packages="booktabs"):
    """Returns the log. Skips the test where pdflatex is missing."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    body = "".join(f"\\begin{{table}}\\centering\n{table}\\end{{table}}\n" for table in tables)
    start = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (folder / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}\n", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120, check=False)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    return log
