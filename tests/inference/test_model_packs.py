"""Packs and folders, which bring models to a machine that is never online."""

import json
import shutil
import zipfile

import pytest
from huggingface_hub import try_to_load_from_cache
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import skyloupe
from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.inference.hub import CONFIG, TENSORS
from skyloupe.inference.inventory import hub_model
from skyloupe.inference.model_packs import MANIFEST
from tests.hub_server import weights

FIRST, SECOND = NAMES = "timm/first.net", "timm/second.net"
CONTENTS = {FIRST: weights(0.001, seed=1), SECOND: weights(0.001, seed=2)}


@pytest.fixture
def pack(hub, tmp_path):
    """A pack of two models, on a machine that has neither them nor a network."""
    hub.files = {(name, TENSORS): data for name, data in CONTENTS.items()}
    skyloupe.models(*NAMES, pack=(path := tmp_path / "模型 pack.zip"))
    shutil.rmtree(tmp_path / "cache")
    hub.blocked = "cut"
    hub.requests.clear()
    return path


def here():
    folders = {name: hub_model(name).cached() for name in NAMES}
    return {name: (x / TENSORS).read_bytes() for name, x in folders.items() if x}


def rewrite(pack, change, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(pack) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(pack, "w", method) as archive:
        for name, data in change(members).items():
            archive.writestr(name, data)


def problems(pack):
    return [item["problem"] for item in skyloupe.models(source=pack)["items"]]


def test_a_pack_brings_its_models_with_no_network(hub, pack, run):
    code, text, _ = run("models", "--from", pack, "--json")
    assert [(x["source"], x["state"]) for x in json.loads(text)["items"]] == [
        (name, "downloaded") for name in NAMES
    ]
    assert (code, here(), hub.requests) == (0, CONTENTS, [])
    assert not json.loads(text)["summary"]["ready_offline"]  # it lacks the defaults


def test_other_programs_never_get_imported_files(pack):
    skyloupe.models(source=pack)
    assert try_to_load_from_cache(FIRST, TENSORS) is None


def test_only_the_named_models_are_taken(pack):
    items = skyloupe.models(SECOND, "tiny", source=pack)["items"]
    assert list(here()) == [SECOND]
    assert "does not have SAM 2.1 tiny" in items[1]["problem"]


def test_a_pack_that_was_unzipped_or_zipped_again_still_works(pack, tmp_path):
    shutil.unpack_archive(pack, tmp_path / "unzipped")
    assert problems(tmp_path / "unzipped") == [None, None]
    shutil.rmtree(tmp_path / "cache")
    rewrite(pack, lambda x: {f"models/{name}".replace("/", "\\"): y for name, y in x.items()})
    assert (problems(pack), here()) == ([None, None], CONTENTS)


def test_a_pack_replaces_a_damaged_copy_but_not_a_good_one(pack, hub):
    hub.blocked = None
    damaged, good = (hub_model(name).fetch() for name in NAMES)
    (damaged / TENSORS).write_bytes(b"damaged")
    with pytest.raises(SkyloupeError, match="is damaged"):
        skyloupe.models(FIRST, pack=pack.with_name("other.zip"))
    skyloupe.models(source=pack)
    assert (here(), hub_model(SECOND).cached()) == (CONTENTS, good)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: {k: v for k, v in x.items() if FIRST not in k}, "is missing from it"),
        (lambda x: x | {f"{FIRST}/{TENSORS}": CONTENTS[SECOND]}, "is damaged"),
    ],
)
def test_a_model_that_is_incomplete_is_left_out_and_stops_no_other(pack, run, change, cause):
    rewrite(pack, change)
    code, _, errors = run("models", "--from", pack)
    assert (code, cause in errors, list(here())) == (1, True, [SECOND])
    assert not list(hub_model(FIRST).storage.rglob("*"))


def manifest(**fields):
    return lambda members: members | {MANIFEST: json.dumps(json.loads(members[MANIFEST]) | fields)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: {"notes.txt": "hello"}, "not a pack of models"),
        (lambda x: x | {MANIFEST: "[" * 100_000}, "list of models is damaged"),
        (lambda x: x | {MANIFEST: " " * 2_000_000}, "above the limit"),
        (manifest(version=2, models=None), "a newer Skyloupe"),
        (manifest(models={}), "list of models is damaged"),
        (manifest(models={"../../elsewhere": {}}), "does not know"),
        (manifest(models={"timm/a.b/../../../elsewhere": {}}), "does not know"),
        (manifest(models={"all": {}}), "does not know"),
    ],
)
def test_a_bad_pack_is_refused_by_name(pack, tmp_path, change, cause):
    rewrite(pack, change)
    with pytest.raises(SkyloupeError, match=f"pack.zip: .*{cause}"):
        skyloupe.models(source=pack)
    assert not (tmp_path / "cache").exists()


def test_names_in_a_pack_never_decide_where_files_go(pack, tmp_path):
    names = "../elsewhere", f"{FIRST}/../../../elsewhere", str(tmp_path / "elsewhere")
    rewrite(pack, lambda members: members | dict.fromkeys(names, "x"))
    assert problems(pack) == [None, None]
    assert not list(tmp_path.parent.rglob("elsewhere"))


def test_a_file_that_would_swell_is_refused_before_it_is_unpacked(pack):
    model = hub_model("timm/resnet18.a1_in1k")
    listed = manifest(models={model.repository: {TENSORS: ""}})
    rewrite(pack, lambda x: listed(x) | {f"{model.repository}/{TENSORS}": bytes(60 * 10**6)})
    assert "60 MB is not the size of resnet18" in problems(pack)[0]
    assert not model.storage.exists()


def test_a_compression_with_no_limit_is_refused(pack):
    rewrite(pack, dict, zipfile.ZIP_BZIP2)
    with pytest.raises(SkyloupeError, match="unusual compression"):
        skyloupe.models(source=pack)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1, exclude_max=True), st.none() | st.integers(1, 255))
def test_a_cut_or_changed_pack_never_brings_wrong_weights(pack, tmp_path, share, flip):
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    data = pack.read_bytes()
    at = int(share * len(data))
    rest = b"" if flip is None else bytes([data[at] ^ flip]) + data[at + 1 :]
    (broken := tmp_path / "broken.zip").write_bytes(data[:at] + rest)
    try:
        failed = any(problems(broken))
    except SkyloupeError:
        failed = True
    assert here().items() <= CONTENTS.items()
    assert failed or here() == CONTENTS


def test_a_cancelled_import_leaves_nothing(pack):
    def cancel(*_):
        raise CancelledError

    with pytest.raises(CancelledError):
        skyloupe.models(source=pack, on_progress=cancel)
    assert not list(hub_model(FIRST).storage.rglob("*"))


def test_no_pack_is_written_if_it_would_lack_a_model(hub, run, tmp_path):
    hub.files[FIRST, TENSORS] = CONTENTS[FIRST]
    code, _, errors = run("models", *NAMES, "--pack", tmp_path / "pack.zip")
    assert (code, "was not written" in errors, (tmp_path / "pack.zip").exists()) == (1, True, False)


def test_only_a_pack_is_replaced_and_only_with_force(pack, tmp_path):
    skyloupe.models(source=pack)
    with pytest.raises(SkyloupeError, match="--force"):
        skyloupe.models(FIRST, pack=pack)
    assert skyloupe.models(FIRST, pack=pack, force=True)["summary"]["pack"] == str(pack)
    assert problems(pack) == [None]
    (photos := tmp_path / "photos.zip").write_bytes(b"PK")
    with pytest.raises(SkyloupeError, match="never replaced"):
        skyloupe.models(FIRST, pack=photos, force=True)


def test_a_folder_brings_the_model_that_is_named(hub, tmp_path):
    (folder := tmp_path / "from a browser").mkdir()
    (folder / TENSORS).write_bytes(CONTENTS[FIRST][:-1])
    with pytest.raises(SkyloupeError, match="name that model"):
        skyloupe.models(source=folder)
    assert f"{CONFIG} is missing" in skyloupe.models("tiny", source=folder)["items"][0]["problem"]
    assert "is damaged" in skyloupe.models(FIRST, source=folder)["items"][0]["problem"]
    (folder / TENSORS).write_bytes(CONTENTS[FIRST])
    assert skyloupe.models(FIRST, source=folder)["summary"]["failed"] == 0
    assert (here(), hub.requests) == ({FIRST: CONTENTS[FIRST]}, [])
