"""One conversation with no terminal: a prompt for each line, sent once the last has been answered."""

import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

from routerd.claude import headless
from routerd.errors import UserError

ARGUMENTS = (*headless.STREAMED, "--input-format", "stream-json")


def converse(client: subprocess.Popen[bytes], prompts: Iterable[str]) -> Iterator[headless.Event | bytes]:
    """What the client prints until it exits. Prompts that were sent together would be answered as one turn."""
    assert client.stdin and client.stdout
    answered, refusals = threading.Semaphore(0), list[UserError]()

    def feed(stream: IO[bytes]) -> None:
        with suppress(OSError, ValueError), stream:  # the client has gone, and its status says why
            try:
                for prompt in prompts:
                    stream.write(headless.user_line(prompt))
                    stream.flush()
                    answered.acquire()
            except UserError as error:
                refusals.append(error)

    threading.Thread(target=feed, args=(client.stdin,), daemon=True).start()
    for line in client.stdout:
        event = headless.decode(line)
        yield event or line
        if event and event.answers_a_prompt:
            answered.release()
    if refusals:
        raise refusals[0]
