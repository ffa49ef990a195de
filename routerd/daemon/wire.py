"""One request to the daemon's socket. It is written by hand because http.client takes 30 ms to import."""

import json
import socket
from pathlib import Path
from typing import Any

from routerd.errors import UserError


def post(path: Path, route: str, body: object, timeout: float | None) -> Any:
    """Send JSON and return the JSON reply. OSError means that no daemon answered."""
    data = json.dumps(body).encode()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        connection.connect(str(path))
        connection.sendall(b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (route.encode(), len(data), data))
        head, _, content = connection.makefile("rb").read().partition(b"\r\n\r\n")
    try:
        status, reply = int(head[9:12]), json.loads(content)
        if status != 200:
            raise UserError(reply["error"])
    except (ValueError, LookupError, TypeError):
        raise ConnectionError("the reply was not routerd's") from None
    return reply
