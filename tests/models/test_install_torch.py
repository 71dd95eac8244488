"""The real pip and uv choose among empty packages. The graphics card is made up."""

import os
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest

from skyloupe_models import install_torch
from skyloupe_models.gpus import Card
from tests.gpus import CARD, fake_driver
from tests.package_indexes import running_indexes
from tests.processes import linux_only

ROOT = Path(__file__).parents[2]


def test_it_asks_for_the_versions_that_skyloupe_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert set(install_torch.REQUIREMENTS) <= set(project["dependencies"])


@pytest.mark.parametrize(
    ("system", "card", "backend"),
    [
        ("win32", Card(CARD, "551.23"), "auto"),
        ("win32", None, None),
        ("linux", Card(CARD, "551.23"), "auto"),
        ("linux", Card(CARD, None), "cpu"),
        ("linux", None, "cpu"),
        ("darwin", None, None),
    ],
)
def test_the_index_is_asked_only_where_the_ordinary_build_does_not_fit(
    monkeypatch, system, card, backend
):
    monkeypatch.delenv("UV_TORCH_BACKEND", raising=False)
    monkeypatch.setattr(install_torch, "find_nvidia_card", lambda: card)
    monkeypatch.setattr(sys, "platform", system)
    assert install_torch.choose_backend() == backend


@pytest.fixture
def indexes(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("it needs openssl, for the certificates")
    with running_indexes(tmp_path) as indexes:
        yield indexes


@pytest.fixture
def install(tmp_path, indexes):
    """Installs into a new environment, where only pip's settings name the mirror and the proxy."""
    uv = pytest.importorskip("uv")
    venv.create(tmp_path / "venv", symlinks=True)
    site = next(tmp_path.glob("venv/lib/*/site-packages"))
    (tmp_path / "venv/bin/uv").symlink_to(uv.find_uv_bin())
    for name in ("pip", "uv"):
        package = metadata.distribution(name)
        for part in (name, f"{name}-{package.version}.dist-info"):
            (site / part).symlink_to(package.locate_file(part))
    (tmp_path / "venv/pip.conf").write_text(
        f"[global]\nindex-url = {indexes.url}/simple\nproxy = {indexes.url}\n"
        f"cert = {indexes.authority}\nextra-index-url =\nfind-links =\nconstraint =\n"
        "disable-pip-version-check = true\n"
    )

    def install(*words, driver=None):
        answer = f"echo '{CARD}, {driver}'" if driver else "exit 9"
        environment = {"HOME": str(tmp_path), "PATH": fake_driver(tmp_path, answer)}
        environment |= {"UV_CUDA_DRIVER_VERSION": driver} if driver else {}
        result = subprocess.run(
            [tmp_path / "venv/bin/python", "-m", "skyloupe_models.install_torch", *words],
            cwd=ROOT / "models",
            env=environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        found = {x.name: x.version for x in metadata.distributions(path=[os.fspath(site)])}
        assert (found["torchvision"][4:], "sympy" in found) == (found["torch"][4:], True)
        return found["torch"], "the ordinary one" in result.stdout

    return install


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize(
    ("driver", "version"),
    [
        (None, "2.20+cpu"),
        ("590.44", "2.20+cu130"),
        ("551.23", "2.19+cu126"),
        ("470.82", "2.20+cpu"),
    ],
)
def test_the_build_fits_the_driver_and_is_new_enough(install, driver, version):
    assert install(driver=driver) == (version, False)


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize("fault", ["refuses", "stalls"])
def test_a_blocked_index_gives_the_ordinary_build_which_can_be_replaced_later(
    install, indexes, fault
):
    indexes.pytorch = fault
    assert (install(driver="590.44"), indexes.tunnels > 0) == (("2.20", True), True)
    indexes.pytorch = "answers"
    assert install(driver="590.44") == ("2.20", False)
    assert install("--replace", driver="590.44") == ("2.20+cu130", False)
