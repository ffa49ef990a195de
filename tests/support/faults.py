"""Three ways for a daemon to be broken."""

import os
import signal
import socketserver
import threading
from contextlib import contextmanager, suppress

from routerd.daemon import lifecycle, lock


@contextmanager
def killed(user):
    os.kill(lock.holder(user.home), signal.SIGKILL)
    yield


@contextmanager
def frozen(user):
    os.kill(pid := lock.holder(user.home), signal.SIGSTOP)
    yield
    if lock.holder(user.home) == pid:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@contextmanager
def garbage(user):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(1 << 20)
            body = b'{"route": {"model": "haiku"}, "drop": "no", "say": 7}'
            self.request.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    lifecycle.stop(user.home)
    with socketserver.ThreadingUnixStreamServer(str(user.home.socket), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield
        server.shutdown()
