"""A tfmini-serve on free ports of loopback."""

from __future__ import annotations

import json
import re
import socket
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Sequence

import grpc


@dataclass
class Server:
    process: subprocess.Popen[str]
    grpc_port: int
    rest_port: int

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self.rest_port}/v1/models/{path}"

    def channel(self) -> Any:
        return grpc.insecure_channel(f"127.0.0.1:{self.grpc_port}", [("grpc.enable_http_proxy", 0)])

    def curl(self, path: str, body: Any = None) -> tuple[int, Any]:
        command = ["curl", "-sS", "--noproxy", "*", "-m", "60", "-w", "%{http_code}", self.url(path)]
        posts = [] if body is None else ["-d", "@-"]
        text = subprocess.check_output(command + posts, input=json.dumps(body), text=True)
        return int(text[-3:]), json.loads(text[:-3])

    def megabytes(self, field: str = "VmRSS") -> int:
        return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) // 1024


def _free_port() -> int:
    with closing(socket.socket()) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: Sequence[str], *arguments: Any) -> Iterator[Server]:
    """It must end cleanly at SIGTERM, so a sanitizer's report fails the check."""
    ports = _free_port(), _free_port()
    flags = [f"--port={ports[0]}", f"--rest_api_port={ports[1]}", *map(str, arguments)]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None and process.stdout.readline().startswith("gRPC on")
            yield Server(process, *ports)
        finally:
            process.terminate()
        assert process.wait(60) == 0
