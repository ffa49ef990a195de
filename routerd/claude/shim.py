"""What Claude Code runs as a process: it hands its input to the daemon and prints the reply.

It runs under `python -IS` from a copy in the plugin's folder, and imports only built-in modules, since its whole
cost is start-up. It always exits 0: Claude Code shows any other status as an error, and blocks on 2.
"""

import _socket
import posix
import sys

DEADLINE_SECONDS = 0.4
WRAPPED_SECONDS = 5
OFF = b"routerd off: the daemon did not answer"


def main(socket: str, start: list[str], variables: dict[str, str]) -> None:
    try:
        if sys.argv[1] == "wake":
            wake(start, variables)
        elif sys.argv[1] == "statusline":
            payload = sys.stdin.buffer.read()
            theirs = wrapped(sys.argv[2], payload) if sys.argv[2:] else b""
            ours = post(socket, b"/statusline", payload) or OFF
            posix.write(1, theirs + b"\n" + ours if theirs else ours)
    finally:
        posix._exit(0)


def post(socket: str, route: bytes, body: bytes) -> bytes | None:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(DEADLINE_SECONDS)
    reply = b""
    try:
        connection.connect(socket)
        connection.sendall(b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (route, len(body), body))
        while chunk := connection.recv(65536):
            reply += chunk
    except OSError:
        return None
    head, _, content = reply.partition(b"\r\n\r\n")
    return content if head.startswith(b"HTTP/1.0 200") and b"\r\nServer: routerd" in head else None


def wake(start: list[str], variables: dict[str, str]) -> None:
    """Start the daemon in a session of its own, so that it outlives this client and its terminal."""
    import os

    if os.fork() == 0:
        os.setsid()
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        os.execve(start[0], start, os.environ | variables)


def wrapped(command: str, payload: bytes) -> bytes:
    """The user's own status line. One that hangs is ended with its children, as is one that Claude Code cancels."""
    import _signal as signal  # type: ignore[import-not-found]

    their_input, feed = posix.pipe()
    output, their_output = posix.pipe()
    streams = [(posix.POSIX_SPAWN_DUP2, their_input, 0), (posix.POSIX_SPAWN_DUP2, their_output, 1)]
    pid = posix.posix_spawn("/bin/sh", ["sh", "-c", command], posix.environ, file_actions=streams, setpgroup=0)
    for ending in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(ending, lambda *_: posix.killpg(pid, signal.SIGKILL))
    signal.alarm(WRAPPED_SECONDS)
    posix.close(their_output)
    posix.write(feed, payload)
    posix.close(feed)
    line = b""
    while chunk := posix.read(output, 65536):
        line += chunk
    signal.alarm(0)
    return line.rstrip()
