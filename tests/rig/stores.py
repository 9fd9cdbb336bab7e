"""A stand-in on loopback for ModelScope and for S3, each holding one model folder.

It is also given to the clients as Hugging Face and as their proxy for any other address. It refuses those
requests and lists them in `strays`, so a test sees them and nothing leaves the machine.
"""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

MODELSCOPE_ID = "local/glm"
S3_URL = "s3://bucket/glm"


class Stores(ThreadingHTTPServer):
    def __init__(self, folder, cache):
        """`cache` is an empty folder for whatever the clients download."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.strays = []
        url = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            **dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], url),
            **dict.fromkeys(["no_proxy", "NO_PROXY"], "127.0.0.1,localhost"),
            **dict.fromkeys(["MODELSCOPE_ENDPOINT", "AWS_ENDPOINT_URL"], url),
            **dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "none"),
            **{name: str(cache / name) for name in _CACHES},
            "HF_ENDPOINT": url + "/hugging-face",
            "HF_HUB_OFFLINE": "0",
            "MODELSCOPE_DOWNLOAD_INTRA_CLOUD": "0",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_DEFAULT_REGION": "us-east-1",
            "RUNAI_STREAMER_S3_USE_VIRTUAL_ADDRESSING": "0",
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


_CACHES = ("MODELSCOPE_CACHE", "MODELSCOPE_HOME", "HF_HOME", "VLLM_ASSETS_CACHE", "SGLANG_CACHE_DIR")


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        if url.path.startswith("/api/v1/") and not url.netloc:
            body = self._modelscope(
                url.path.removeprefix(f"/api/v1/models/{MODELSCOPE_ID}"), parse_qs(url.query)
            )
        elif url.path.startswith("/bucket") and not url.netloc:
            body = self._s3(url.path)
        else:
            self.server.strays.append(self.path)
            body = None
        status, content = (404, b"{}") if body is None else (200, body)
        if body is not None and (span := self.headers.get("Range")):
            first, last = span.removeprefix("bytes=").split("-")
            status, content = 206, body[int(first) : int(last) + 1 if last else None]
        self.send_response(status)
        if status == 206:
            self.send_header("Content-Range", f"bytes {first}-{int(first) + len(content) - 1}/{len(body)}")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", '"same"')
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_CONNECT = answer

    def _modelscope(self, path, query):
        if path == "/repo":
            return self.server.files.get(query["FilePath"][0])
        files = [
            {
                "Path": name,
                "Name": name,
                "Type": "blob",
                "Size": len(data),
                "Sha256": hashlib.sha256(data).hexdigest(),
            }
            for name, data in self.server.files.items()
        ]
        data = {
            "": {"Name": "glm"},
            "/repo/files": {"Files": files},
            "/revisions": {"RevisionMap": {"Branches": [{"Revision": "master", "CreatedAt": 1}], "Tags": []}},
        }.get(path)
        return data and json.dumps({"Code": 200, "Success": True, "Data": data}).encode()

    def _s3(self, path):
        if path.rstrip("/") != "/bucket":
            return self.server.files.get(path.removeprefix("/bucket/glm/"))
        entries = "".join(f"<Contents><Key>glm/{name}</Key></Contents>" for name in self.server.files)
        return f"<ListBucketResult>{entries}</ListBucketResult>".encode()

    def log_message(self, *_):
        pass
