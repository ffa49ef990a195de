"""The daemon's side of systemd's protocols: sd_listen_fds(3) and sd_notify(3)."""

import os
import socket
from contextlib import suppress

FIRST_DESCRIPTOR = 3


def activated_socket() -> socket.socket | None:
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return None
    listener = socket.socket(fileno=FIRST_DESCRIPTOR)
    listener.set_inheritable(False)
    return listener


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            sender.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
