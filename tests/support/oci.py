"""OCI images made from this machine's static BusyBox, and a registry on loopback that serves them."""

import base64
import gzip
import hashlib
import io
import json
import ssl
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

OCI = "application/vnd.oci.image"
# It serves on a low port as a user who is not root, logs through /dev/stdout, and has no bash.
START = """#!/bin/sh
echo "starting $GREETING as $(id -u):$(id -G) in $PWD with $*" >>/dev/stdout
echo "$GREETING" >/srv/www/index.html
exec "$@"
"""
CONFIG = {
    "User": "app",
    "WorkingDir": "/srv/www",
    "Env": ["PATH=/bin", "GREETING=from the image", "QUOTED=a 'b' $(c)", "dotted.name=1"],
    "Entrypoint": ["/start"],
    "Cmd": ["httpd", "-f", "-vv", "-p", "80"],
}


def _layer(files):
    """A file is bytes, a folder None, and a link the text of its target. What is under srv/ belongs to app."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mode, member.uid = 0o755, 1000 * name.startswith("srv/")
            if isinstance(content, bytes):
                member.size = len(content)
            else:
                member.type, member.linkname = (tarfile.SYMTYPE, content) if content else (tarfile.DIRTYPE, "")
            tar.addfile(member, io.BytesIO(content) if member.size else None)
    return packed.getvalue()


def make(folder, architecture="amd64", **config):
    """Write an OCI layout with the tag v1, and return its manifest's digest."""
    (folder / "blobs/sha256").mkdir(parents=True, exist_ok=True)

    def blob(kind, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        name = hashlib.sha256(data).hexdigest()
        (folder / "blobs/sha256" / name).write_bytes(data)
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{name}", "size": len(data)}

    base = {
        **dict.fromkeys(["bin", "etc", "srv", "srv/www"]),
        "bin/busybox": Path("/bin/busybox").read_bytes(),
        **{f"bin/{name}": "busybox" for name in ("sh", "id", "httpd", "wget", "cat", "env", "sleep")},
        "etc/passwd": b"root:x:0:0::/root:/bin/sh\napp:x:1000:1001::/srv:/bin/sh\n",
        "etc/group": b"root:x:0:\napp:x:1001:\nextra:x:1002:app\n",
        "removed": b"by the next layer",
    }
    layers = [_layer(base), _layer({"start": START.encode(), ".wh.removed": b""})]
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(one).hexdigest()}" for one in layers]}
    described = {"os": "linux", "architecture": architecture, "config": CONFIG | config, "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{OCI}.manifest.v1+json",
        "config": blob("config.v1+json", described),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(one, 1, mtime=0)) for one in layers],
    }
    entry = blob("manifest.v1+json", manifest) | {"annotations": {"org.opencontainers.image.ref.name": "v1"}}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return entry["digest"]


@contextmanager
def registry(folder, certificate=None, login=""):
    """The pulling half of the distribution API. Yields the layout's reference, and the paths that were asked for.

    With a certificate and its key in one file it speaks TLS, at an address where the lab insists on that.
    """
    asked, address = [], "127.0.0.2" if certificate else "127.0.0.1"

    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            if self.rfile.peek(1)[:1] == b"G":  # not the try at TLS that comes first
                super().handle()

        def do_GET(self):
            asked.append(self.path)
            if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="test"')
                self.end_headers()
                return
            name = self.path.rpartition("/")[2]
            if name == "v1":
                name = json.loads((folder / "index.json").read_text())["manifests"][0]["digest"]
            file = folder / "blobs/sha256" / name.removeprefix("sha256:")
            body = file.read_bytes() if file.is_file() else b"{}"
            self.send_response(200 if file.exists() else 404)
            self.send_header("Content-Type", f"{OCI}.manifest.v1+json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((address, 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"{address}:{server.server_port}/team/app:v1", asked
        finally:
            server.shutdown()
