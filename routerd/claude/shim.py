"""What Claude Code runs as a process: it hands its input to the daemon and prints the reply.

It runs under `python -IS` from a copy in the plugin's folder, and imports only built-in modules, since its whole
cost is start-up. It always exits 0: Claude Code shows any other status as an error, and blocks on 2.
"""

import _socket
import posix
import sys
import time

DEADLINE_SECONDS = 0.4
WRAPPED_SECONDS = 5
WAKE_EVERY_SECONDS = 10
MAX_REPLY_BYTES = 32 << 20
SILENT = b"routerd off: the daemon did not answer"
# The environment holds keys, so only these leave the client.
SHARED = (
    *(b"CLAUDE_PID", b"CLAUDE_CODE_EFFORT_LEVEL", b"CLAUDE_CODE_SUBAGENT_MODEL", b"ROUTERD_GATEWAY"),
    *(b"ANTHROPIC_%bMODEL" % name for name in (b"", b"DEFAULT_HAIKU_", b"DEFAULT_SONNET_", b"DEFAULT_OPUS_")),
)


def main(socket: str, start: list[str], variables: dict[str, str]) -> None:
    try:
        if sys.argv[1] == "wake":
            wake(start, variables)
        elif sys.argv[1] == "statusline":
            payload = sys.stdin.buffer.read()
            theirs = wrapped(sys.argv[2], payload) if sys.argv[2:] else b""
            ours = b"routerd off" if posix.environ.get(b"ROUTERD_OFF") else post(socket, b"/statusline", payload)
            show(theirs + b"\n" * bool(theirs) + (ours or SILENT))
        elif (reply := post(socket, b"/hook", enveloped(sys.stdin.buffer.read()))) is None:
            if is_time_to_wake(f"{socket}.woken"):
                wake(start, variables)
        elif reply.startswith(b"{") and reply.endswith(b"}"):  # anything else would reach the model as context
            show(reply)
    finally:
        posix._exit(0)


def show(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()


def enveloped(payload: bytes) -> bytes:
    """A hook's payload, with the variables in hexadecimal, which needs no JSON encoder."""
    pairs = (b'"%b":"%b"' % (name, posix.environ[name].hex().encode()) for name in SHARED if name in posix.environ)
    return b'{"variables":{%b},"payload":%b}' % (b",".join(pairs), payload)


def post(socket: str, route: bytes, body: bytes) -> bytes | None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(DEADLINE_SECONDS)
    reply = bytearray()
    try:
        connection.connect(socket)
        connection.sendall(b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (route, len(body), body))
        while (left := deadline - time.monotonic()) > 0 and len(reply) < MAX_REPLY_BYTES:
            connection.settimeout(left)
            if not (chunk := connection.recv(65536)):
                head, _, content = bytes(reply).partition(b"\r\n\r\n")
                if b"\r\nServer: routerd" in head and head.startswith(b"HTTP/1.0 200"):
                    return content
                break
            reply += chunk
    except OSError:
        pass
    return None


def is_time_to_wake(mark: str) -> bool:
    """A daemon that cannot start is not tried again by every hook."""
    try:
        if abs(time.time() - posix.stat(mark).st_mtime) < WAKE_EVERY_SECONDS:
            return False
        posix.utime(mark)
    except FileNotFoundError:
        if posix.access(mark.rpartition("/")[0], posix.F_OK):  # under /tmp, a reboot removes the folder
            posix.close(posix.open(mark, posix.O_CREAT, 0o600))
    return True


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
