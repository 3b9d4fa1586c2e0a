"""Downloads, from a server of our own on loopback."""

import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from data_pipelines.errors import InputError
from data_pipelines.prepare.download import download
from tests.prepare_support import write_coco


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ARCHIVE = zipped({"a.txt": bytes(range(256)) * 40})


@pytest.fixture
def server(monkeypatch):
    """It closes each connection after `most` bytes."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(files={"/a.zip": ARCHIVE}, most=None, ranges=True, starts=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if state.ranges else 0
            state.starts.append(start)
            content = state.files.get(self.path)
            if content is None or start >= len(content):
                return self.send_error(404 if content is None else 416)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content) - start))
            self.end_headers()
            self.wfile.write(content[start:][: state.most])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}"
        yield state
        http.shutdown()


def fetch(server, folder, name="a.zip"):
    return download(f"{server.url}/{name}", folder, lambda *_: None)


def test_it_goes_on_from_where_it_was_cut(server, tmp_path):
    server.most = 1500
    with pytest.raises(InputError, match="closed after 7,500"):
        fetch(server, tmp_path)
    assert not (tmp_path / "a.zip").exists()
    assert fetch(server, tmp_path).read_bytes() == fetch(server, tmp_path).read_bytes() == ARCHIVE
    assert server.starts == list(range(0, len(ARCHIVE), 1500))


@pytest.mark.parametrize(("held", "ranges"), [(100, False), (len(ARCHIVE), True)])
def test_a_server_without_ranges_and_a_part_that_is_whole(server, tmp_path, held, ranges):
    server.ranges = ranges
    (tmp_path / "a.zip.treesweep-partial").write_bytes(ARCHIVE[:held])
    assert fetch(server, tmp_path).read_bytes() == ARCHIVE


def test_a_changed_byte_and_a_missing_file_are_errors(server, tmp_path):
    server.files["/a.zip"] = ARCHIVE[:500] + b"!" + ARCHIVE[501:]
    with pytest.raises(InputError, match="not a sound zip file"):
        fetch(server, tmp_path)
    with pytest.raises(InputError, match=r"b\.zip: HTTP Error 404"):
        fetch(server, tmp_path, "b.zip")
    assert (list(tmp_path.iterdir()), len(server.starts)) == ([], 2)


@pytest.mark.slow
def test_downloaded_zip_files_give_the_set_that_folders_do(server, tmp_path, cli, image_model, without_ray):
    coco = write_coco(tmp_path / "coco", 2014)
    for url, folder in {
        "annotations/annotations_trainval": "annotations",
        "zips/val": "val2014",
        "zips/train": "train2014",
    }.items():
        server.files[f"/{url}2014.zip"] = zipped(
            {f"{folder}/{path.name}": path.read_bytes() for path in (coco / folder).iterdir()}
        )
    common = ["--no-gold", "--image-model", image_model]
    cli("prepare", "coco", "zips", "a/set", "--download", "--mirror", server.url, *common)
    cli("prepare", "coco", "coco", "b/set", *common)
    manifests = [json.loads((tmp_path / name / "set/manifest.json").read_text()) for name in "ab"]
    assert manifests[0]["checksums"] == manifests[1]["checksums"]
    assert len({tuple(file["sha256"] for file in manifest["prepared"]["sources"]) for manifest in manifests}) == 1
