"""Files in a bucket, on a real S3 server."""

import http.client
import pickle
import threading
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from pyarrow.fs import AzureFileSystem

from data_pipelines.errors import InputError, StorageError
from data_pipelines.storage import remote
from data_pipelines.storage.files import files_in, names_in, read_bytes, read_json, replacing, write_atomically
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.pixels import Pixels
from data_pipelines.storage.remote import locate
from orchestrator.store.layout import Store
from tests.cluster.testbed import ENVIRONMENT, WEED, ObjectServer
from tests.http_support import serving

pytestmark = pytest.mark.slow

NOWHERE = "endpoint_override=127.0.0.1:9"

AZURE_HEADERS = {
    "ETag": '"1"',
    "Content-Type": "application/xml",
    **dict.fromkeys(("Last-Modified", "x-ms-creation-time"), "Thu, 01 Jan 2026 00:00:00 GMT"),
    **dict.fromkeys(("x-ms-request-server-encrypted", "x-ms-server-encrypted"), "true"),
    **dict.fromkeys(("x-ms-has-immutability-policy", "x-ms-has-legal-hold"), "false"),
    "x-ms-lease-id": "1",
    "x-ms-lease-state": "available",
    "x-ms-lease-status": "unlocked",
    "x-ms-blob-type": "BlockBlob",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not WEED:
        pytest.skip("needs SeaweedFS's `weed`")
    with pytest.MonkeyPatch.context() as patch:
        for name in (name for name in ENVIRONMENT if name.startswith("AWS")):
            patch.setenv(name, ENVIRONMENT[name])
        # On a busy machine, a new server now and then accepts files that it can never return.
        for _ in range(3):
            with ObjectServer(tmp_path_factory.mktemp("objects")) as started:
                started.wait().create_bucket("lab")
                if started.returns_what_it_is_given("lab"):
                    yield started
                    return
    pytest.fail("SeaweedFS does not return what it is given")


@pytest.fixture
def bucket(server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return locate(server.uri(f"lab/{tmp_path.name} lr=1 100%25#é"))


def test_a_location_is_read_as_written_and_printed_so_that_it_can_be_pasted():
    uri = locate("S3://bucket//runs/?region=eu-west-1") / "sweeps"
    assert (str(uri), uri.name) == ("s3://bucket/runs/sweeps?region=eu-west-1", "sweeps")
    assert locate(str(uri)) == uri == pickle.loads(pickle.dumps(uri))
    assert [locate("file:///data/my%20set"), locate("~/runs")] == [Path("/data/my set"), Path.home() / "runs"]


@pytest.mark.parametrize("key", ["out", "data"])
@pytest.mark.parametrize(
    ("uri", "message"),
    [
        (f"s3://id:hidden/key@bucket/runs?{NOWHERE}", "Put it in the environment"),
        (f"s3://bucket/runs?secret_key=hidden&{NOWHERE}", "Put it in the environment"),
        ("https://127.0.0.1/runs", "such as s3://BUCKET/FOLDER"),
        (f"s3:///runs?{NOWHERE}", "such as s3://BUCKET/FOLDER"),
        (f"s3://bucket/a/../b?{NOWHERE}", "such as s3://BUCKET/FOLDER"),
        ("nonsense://bucket/runs", "cannot be reached"),
    ],
)
def test_a_uri_that_cannot_work_is_refused_and_its_secret_is_not_shown(cli, key, uri, message):
    error = cli("sweep", "grid=baselines", f"{key}={uri}", "--dry-run", expect=2).err
    assert (message in error, "hidden" in error) == (True, False)


def test_a_bucket_behaves_as_a_folder_does(bucket, tmp_path):
    for folder in (tmp_path / "disk", bucket):
        assert (names_in(folder), files_in(folder), folder.exists()) == (set(), {}, False)
        write_atomically(folder / "a/b.json.gz", "[1]")
        write_atomically(folder / "empty", "")
        with pytest.raises(KeyboardInterrupt), replacing(folder / "a/b.json.gz") as file:
            file.write(b"[2")
            raise KeyboardInterrupt
        assert read_json(folder / "a/b.json.gz") == [1]
        assert (names_in(folder), list(files_in(folder))) == ({"a", "empty"}, ["empty"])
        assert {name: file.size for name, file in files_in(folder, recursive=True).items()} == {
            "a/b.json.gz": 3,
            "empty": 0,
        }
        for _ in range(2):
            (folder / "empty").unlink(missing_ok=True)
        with pytest.raises(InputError, match=r"empty.*: cannot be read: No such file"):
            read_json(folder / "empty")


def test_a_copy_follows_its_folder_and_fetches_only_what_changed(bucket):
    for name in ("kept", "changed", "in/gone"):
        write_atomically(bucket / name, name)
    kept = (local_copy(bucket) / "kept").stat().st_ino
    write_atomically(bucket / "changed", "new")
    (bucket / "in/gone").unlink()
    copy = local_copy(bucket)
    assert {name: (copy / name).read_text() for name in files_in(copy, recursive=True)} == {
        "kept": "kept",
        "changed": "new",
    }
    assert ((copy / "kept").stat().st_ino, copy.name) == (kept, bucket.name)


def test_pixels_larger_than_one_upload_are_read_by_batch(bucket):
    images = np.random.RandomState(0).randint(256, size=(300, 256, 256), dtype=np.uint8)
    pixels = Pixels(bucket / "pixels", 256)
    pixels.write((number, images[number].tobytes()) for number in reversed(range(300)))
    assert pixels.is_whole(300)
    assert (pixels.read(np.array([299, 0])) == images[[299, 0]]).all()


def test_faults_of_a_bucket_name_it(server, bucket, data, cli):
    def error(*arguments):
        return cli("sweep", "grid=baselines", *arguments, "--dry-run", expect=2).err

    assert "no bucket named 'absent'" in error(f"out={server.uri('absent/runs')}")
    assert f"{bucket}: no such file or folder" in error(f"data={bucket}")
    for path in data.iterdir():
        write_atomically(bucket / path.name, path.read_bytes())
    assert "Give each a folder of its own" in error(f"data={bucket}", f"out={bucket / 'runs'}")
    write_atomically(bucket / "dev_caps.txt", "a cat\n\na dog\n")
    assert f"error: {bucket.without_options}/dev_caps.txt, line 2: blank" in error(f"data={bucket}")


def test_a_user_who_is_allowed_one_prefix_can_keep_a_store_there(server, cli):
    def as_aws_would(request, body):
        """Only `lab/mine/*` is allowed, and a key that is absent is refused, since the bucket may not be listed."""
        address = urlsplit(request.path)
        denied = (403, {}, b"<Error><Code>AccessDenied</Code></Error>")
        prefix = parse_qs(address.query).get("prefix", [""])[0]
        if not (address.path.startswith("/lab/mine/") or prefix.startswith("mine/")):
            return denied
        connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
        chunked = "Transfer-Encoding" in request.headers
        chunks = [body] if chunked else body
        connection.request(request.command, request.path, chunks, dict(request.headers), encode_chunked=chunked)
        answer = connection.getresponse()
        headers = {name: value for name, value in answer.getheaders() if name != "Transfer-Encoding"}
        return denied if answer.status == 404 else (answer.status, headers, answer.read())

    with serving(as_aws_would) as address:
        options = f"?endpoint_override={address}&scheme=http&region=us-east-1"
        store = Store(locate(f"s3://lab/mine{options}"))
        assert not store.exists()
        store.create()
        assert (store.exists(), store.trial("new").finished_epochs()) == (True, 0)
        store.trial("new").failure_file.unlink(missing_ok=True)
        with pytest.raises(InputError, match="cannot be read: No such file"):
            store.trial("new").description()
        assert "refused (" in cli("status", f"s3://lab/theirs{options}", expect=2).err


@pytest.mark.parametrize(
    ("uri", "status", "content"),
    [
        ("s3://lab/runs?region=us-east-1&", 400, b"<Error><Code>ExpiredToken</Code></Error>"),
        ("s3://lab/runs?region=us-east-1&", 301, b"<Error><Code>PermanentRedirect</Code></Error>"),
        ("gs://anonymous@lab/runs?", 403, b'{"error": {"code": 403, "message": "no"}}'),
        ("gs://anonymous@lab/runs?", 401, b'{"error": {"code": 401, "message": "no"}}'),
    ],
)
def test_a_refusal_is_not_waited_out_and_names_the_credentials(cli, monkeypatch, uri, status, content):
    for name in (name for name in ENVIRONMENT if name.startswith("AWS")):
        monkeypatch.setenv(name, ENVIRONMENT[name])
    requests = []
    with serving(lambda request, _: requests.append(request) or (status, {}, content)) as address:
        folder = locate(f"{uri}endpoint_override={address}&scheme=http")
        for action in (read_json, names_in, lambda path: write_atomically(path, "text"), lambda path: path.unlink()):
            with pytest.raises(StorageError, match=r"lab/runs.*: refused .* credentials have not expired"):
                action(folder / "file")
        assert "credentials have not expired" in cli("status", folder, expect=2).err
    assert len(requests) < 50


def test_a_plain_azure_account_is_refused_before_training(cli, data, monkeypatch):
    blobs = set()

    def as_azure(request, _):
        """An empty container with no hierarchical namespace, which answers as Azurite does."""
        path, _, query = request.path.partition("?")
        if "getAccessControl" in query:
            return 400, {}, b""
        if "comp=list" in query:
            return 200, AZURE_HEADERS, b"<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>"
        if "comp=lease" in query:
            return 201 if request.headers["x-ms-lease-action"] == "acquire" else 200, AZURE_HEADERS, b""
        if request.command in ("PUT", "DELETE"):
            (blobs.add if request.command == "PUT" else blobs.discard)(path)
            return 201 if request.command == "PUT" else 202, AZURE_HEADERS, b""
        return 200 if path in blobs or "restype=container" in query else 404, AZURE_HEADERS, b""

    with serving(as_azure) as address:
        places = {f"{kind}_storage_authority": address for kind in ("blob", "dfs")}
        schemes = {f"{kind}_storage_scheme": "http" for kind in ("blob", "dfs")}
        azure = AzureFileSystem("account", account_key="a2V5", **places, **schemes)
        monkeypatch.setattr(remote, "_connect", lambda _: (azure, "lab"))
        printed = cli("sweep", "model=vgnsl", f"data={data}", "out=abfs://lab@account.invalid/runs", expect=2)
    assert "store.json: this file system cannot move a file" in printed.err
    assert blobs == {"/account/lab/runs/"}


def test_a_server_that_is_down_is_waited_for_but_not_for_ever(server, bucket, monkeypatch):
    write_atomically(bucket / "file", "kept")
    server.kill()
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="NETWORK_CONNECTION"):
        patch.setattr(remote, "PATIENCE_SECONDS", 0)
        read_json(bucket / "file")
    # Later than pyarrow's own retries reach.
    back = threading.Timer(5, server.start)
    back.start()
    assert read_bytes(bucket / "file", limit=9) == b"kept"
    back.join()
