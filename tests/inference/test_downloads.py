"""Downloads from a hub of our own that stalls, cuts and refuses."""

import pickle
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest
from huggingface_hub import constants, hf_hub_download, scan_cache_dir

import skyloupe
from skyloupe.core.errors import CancelledError, SkyloupeError, with_notes
from skyloupe.core.events import DownloadError, watching
from skyloupe.core.translation import english
from skyloupe.core.user_folders import user_config_folder
from skyloupe.inference import hub_client
from skyloupe.inference.hub import CONFIG, TENSORS, HubModel
from skyloupe.inference.hub_mirror import HUB, endpoint, save_mirror
from skyloupe.workers.child import Child
from tests.hub_server import running_hub, weights
from tests.processes import fetch, linux_only

MODEL = HubModel("Small net", "timm/small.net", 3)
MB = 10**6


@pytest.fixture(autouse=True)
def served(hub):
    hub.serve(MODEL)


def is_whole(folder, seed=0):
    return (folder / TENSORS).read_bytes() == weights(3, seed) and (folder / CONFIG).is_file()


def cancel_at(megabytes):
    def cancel(done, _total):
        if done >= megabytes:
            raise CancelledError

    return cancel


def stop_after_two_megabytes(hub):
    hub.faults = [("stall", 2 * MB + 50_000)]
    with pytest.raises(CancelledError):
        MODEL.fetch(cancel_at(2))


def test_a_download_reports_its_size_and_is_then_found_with_no_network(hub):
    seen = []
    assert is_whole(folder := MODEL.fetch(lambda *progress: seen.append(progress)))
    assert (seen[0], seen[-1], seen.count((3, 3))) == ((0, 3), (3, 3), 1)
    hub.requests.clear()
    assert (MODEL.fetch(), hub.requests) == (folder, [])


def test_the_hubs_own_tools_understand_the_cache(tmp_path):
    folder = MODEL.fetch()
    assert hf_hub_download(MODEL.repository, TENSORS, local_files_only=True) == str(
        folder / TENSORS
    )
    found = scan_cache_dir(tmp_path / "cache")
    assert ([x.repo_id for x in found.repos], found.warnings) == ([MODEL.repository], [])


def test_no_login_is_sent(hub, monkeypatch, tmp_path):
    (netrc := tmp_path / "netrc").write_text("default login kim password hf_kim")
    monkeypatch.setenv("NETRC", str(netrc))
    monkeypatch.setenv("HF_TOKEN", "hf_kim")
    MODEL.fetch()
    assert hub.requests
    assert not any("authorization" in x or "hf_kim" in x for _, _, x in hub.requests)


@pytest.mark.parametrize(
    ("blocked", "cause", "tries"),
    [
        ("cut", "the connection was cut", 4),
        (403, "it answered 403 Forbidden", 1),
        (503, "it answered 503 Service Unavailable", 4),
        ("login page", "perhaps a login page", 4),
    ],
)
def test_a_blocked_hub_is_reported_with_the_choices(hub, blocked, cause, tries):
    hub.blocked = blocked
    with pytest.raises(DownloadError, match=cause) as raised:
        MODEL.fetch(advice="Or do without.")
    assert str(raised.value).startswith("Small net could not be downloaded from 127.0.0.1:")
    text = with_notes(pickle.loads(pickle.dumps(raised.value)))
    assert all(x in text for x in ("try again", "--mirror", "--from", "Or do without."))
    assert (len(hub.requests), MODEL.cached()) == (tries, None)


def test_a_closed_port_is_reported(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and it does not listen
        monkeypatch.setenv("HF_ENDPOINT", f"http://kim:secret@127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(DownloadError, match=r"no connection|no answer") as raised:
            MODEL.fetch()
    assert "secret" not in with_notes(raised.value)


@linux_only  # Windows has its own words, in the system's language
def test_the_reason_for_a_refusal_is_translated(monkeypatch, chinese):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(DownloadError, match="连接被拒绝") as raised:
            MODEL.fetch()
    assert "no connection: Connection refused" in english(str(raised.value))


def test_a_silent_hub_is_given_up_on_after_the_users_timeout(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "0.2")
    hub.blocked = "stall"
    with pytest.raises(DownloadError, match=r"no answer in 0\.2 seconds"):
        MODEL.fetch()
    assert len(hub.requests) <= 1


def test_a_look_up_of_the_name_that_hangs_is_given_up_on_too(hub, monkeypatch):
    def hang(*_):
        hub.released.wait()
        raise socket.gaierror

    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "0.2")
    monkeypatch.setattr(socket, "getaddrinfo", hang)
    with pytest.raises(DownloadError, match="no answer"):
        MODEL.fetch()


@pytest.mark.slow
@pytest.mark.parametrize(("part", "seconds"), [("hub", 8), ("storage", 10)])
def test_the_default_timeouts_are_well_within_15_seconds(hub, monkeypatch, part, seconds):
    monkeypatch.delenv("HF_HUB_ETAG_TIMEOUT" if part == "hub" else "HF_HUB_DOWNLOAD_TIMEOUT")
    hub.blocked, hub.faults = "stall" if part == "hub" else None, ["stall"] * 2
    with pytest.raises(DownloadError, match=f"no answer in {seconds} seconds"):
        MODEL.fetch()
    assert len(hub.requests if part == "hub" else hub.starts) == 1


@pytest.mark.parametrize("value", ["1500000000", "inf", "soon", "0", ""])
def test_any_timeout_can_be_used(monkeypatch, value):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", value)
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", value)
    assert is_whole(MODEL.fetch())


def test_a_connection_that_is_cut_again_and_again_goes_on_from_where_it_was(hub):
    hub.faults = [("cut", MB // 2)] * 5 + [503, 429]
    assert is_whole(MODEL.fetch())
    assert hub.starts == [x * MB // 2 for x in (0, 1, 2, 3, 4, 5, 5, 5)]


@pytest.mark.slow
def test_a_connection_that_stalls_is_replaced(hub, monkeypatch):
    monkeypatch.delenv("HF_HUB_DOWNLOAD_TIMEOUT")
    hub.faults = [("stall", MB)]
    assert is_whole(MODEL.fetch())
    assert hub.starts == [0, MB]


def test_a_mirror_that_cannot_resume_sends_it_all_again(hub):
    hub.faults = [("cut", MB), "whole"]
    assert is_whole(MODEL.fetch())


def test_a_failed_download_goes_on_at_the_next_try(hub):
    hub.faults = [("cut", MB), *[500] * 3]
    with pytest.raises(DownloadError, match="500"):
        MODEL.fetch()
    assert (MODEL.cached(), MODEL.partial_megabytes()) == (None, 1)
    assert is_whole(MODEL.fetch())
    assert (hub.starts[-1], MODEL.partial_megabytes()) == (MB, 0)


def test_a_cancelled_download_goes_on_from_a_mirror(hub):
    stop_after_two_megabytes(hub)
    with running_hub() as mirror:
        mirror.serve(MODEL)
        save_mirror(mirror.url)
        assert is_whole(MODEL.fetch())
    assert mirror.starts[0] >= 2 * MB


def test_a_part_of_an_older_version_is_not_used(hub):
    stop_after_two_megabytes(hub)
    hub.commit, hub.files[MODEL.repository, TENSORS] = "b" * 40, weights(3, seed=1)
    assert is_whole(MODEL.fetch(), seed=1)
    assert MODEL.partial_megabytes() == 0


def test_a_damaged_file_is_thrown_away(hub):
    hub.faults = ["flip"]
    with pytest.raises(DownloadError, match=r"model\.safetensors arrived damaged"):
        MODEL.fetch()
    assert is_whole(MODEL.fetch())


@pytest.mark.parametrize("name", [CONFIG, TENSORS])
def test_a_page_in_place_of_a_file_is_not_kept(hub, name):
    hub.files[MODEL.repository, name] = b"<html>Too many visitors</html>"
    with pytest.raises(DownloadError, match="arrived damaged"):
        MODEL.fetch()
    assert MODEL.cached() is None


def test_a_hub_cannot_choose_where_files_go(hub, tmp_path):
    hub.commit = "../../../elsewhere"
    with pytest.raises(DownloadError, match="not a model hub"):
        MODEL.fetch()
    assert not list(tmp_path.rglob("elsewhere*"))


def test_a_second_download_of_a_model_follows_the_first_and_takes_over(hub):
    hub.faults, stop, has_begun = [("stall", 2 * MB + 50_000)], Event(), Event()

    def first(done, _total):
        if done == 2:
            has_begun.set()
        if stop.is_set():
            raise CancelledError

    with ThreadPoolExecutor() as pool:
        cancelled = pool.submit(MODEL.fetch, first)
        has_begun.wait()
        assert is_whole(MODEL.fetch(lambda done, _: done == 2 and stop.set()))
    assert isinstance(cancelled.exception(), CancelledError)
    assert len(hub.starts) == 2


@pytest.mark.slow
def test_a_download_in_a_child_is_watched_and_cancelled_in_the_parent(hub):
    hub.faults, seen = [("stall", 2 * MB + 50_000)], []
    with closing(Child("test")) as child:
        with watching(lambda x: cancel_at(2)(x.done, 3)), pytest.raises(CancelledError):
            child.submit(fetch, MODEL).result()
        with watching(seen.append):
            assert is_whole(child.submit(fetch, MODEL).result())
    assert (seen[-1].title, seen[-1].done, hub.starts[1] >= 2 * MB) == ("Small net", 3, True)


def test_offline_mode_forbids_every_request(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError, match="HF_HUB_OFFLINE"):
        MODEL.fetch()
    assert not hub.requests


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_a_proxy_is_used_unless_the_host_is_exempt(hub, monkeypatch, variable):
    with running_hub() as proxy:
        proxy.blocked = 407
        monkeypatch.setenv(variable, proxy.url)
        with monkeypatch.context() as patch:
            patch.delenv("no_proxy")
            with pytest.raises(DownloadError, match="407"):
                MODEL.fetch()
        assert proxy.requests[0][1].startswith(hub.url)
        assert not hub.requests
        assert is_whole(MODEL.fetch())


def test_a_socks_proxy_is_used(hub, monkeypatch):
    with running_hub() as proxy:
        proxy.serve(MODEL)
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5"))
        monkeypatch.delenv("no_proxy")
        assert is_whole(MODEL.fetch())
    assert not hub.requests


def test_a_proxy_that_cannot_be_used_is_named(monkeypatch):
    monkeypatch.setenv("all_proxy", "gopher://127.0.0.1:1")
    with pytest.raises(DownloadError, match="proxy"):
        MODEL.fetch()


def test_the_later_of_the_variable_and_the_saved_mirror_holds(monkeypatch):
    save_mirror(" mirror.example/hub/ ")
    assert endpoint() == "https://mirror.example/hub"
    monkeypatch.setenv("HF_ENDPOINT", '"https://other.example/"')
    assert endpoint() == "https://other.example"
    monkeypatch.delenv("HF_ENDPOINT")
    assert endpoint() == "https://mirror.example/hub"
    save_mirror("none")
    assert endpoint() == HUB


@pytest.mark.parametrize(
    "text", ["ftp://a.example", "two words", "https://", "kim:secret@a.example"]
)
def test_what_is_no_address_is_not_saved(hub, text):
    with pytest.raises(SkyloupeError, match="not the address of a mirror") as raised:
        save_mirror(text)
    assert ("secret" in str(raised.value), endpoint()) == (False, hub.url)


def test_a_damaged_setting_is_named_and_can_be_set_again(hub):
    save_mirror(hub.url)
    (user_config_folder() / "mirror.json").write_text("{")
    with pytest.raises(SkyloupeError, match=r"mirror\.json: cannot be read"):
        MODEL.fetch()
    assert skyloupe.models("tiny", mirror=hub.url)["summary"]["endpoint"] == hub.url


def test_a_command_asks_a_blocked_hub_for_one_model_only(hub, run):
    hub.blocked = "cut"
    code, _, errors = run("models", "--download", "tiny", "small")
    assert len(hub.requests) == 1 + len(hub_client.RETRY_PAUSES)
    assert (code, errors.count("--mirror"), "small was not tried" in errors) == (1, 1, True)


def test_a_command_uses_the_saved_mirror_and_says_what_it_downloads(hub, run):
    hub.blocked = "cut"
    with running_hub() as mirror:
        mirror.serve(MODEL)
        assert run("models", "--mirror", mirror.url)[0] == 0
        code, text, errors = run("models", "--download", "timm/nonesuch.in1k", MODEL.repository)
    assert (code, mirror.url in text, hub.requests) == (1, True, [])
    assert "nonesuch.in1k could not be downloaded" in errors
    assert "Downloading small.net" in errors
    assert skyloupe.models(MODEL.repository)["items"][0]["state"] == "downloaded"


def test_a_folder_that_cannot_hold_the_weights_is_not_blamed_on_the_network(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(SkyloupeError, match="Set HF_HOME"):
        MODEL.fetch()
