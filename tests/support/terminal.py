"""A program in a pseudo-terminal, typed at and read as a person would."""

import os
import re
import threading
from contextlib import suppress

import pyte
from ptyprocess import PtyProcess

from tests.support.machine import until

ROWS, COLUMNS = 100, 160
# Keyboard-protocol and private queries, which pyte misreads.
UNSUPPORTED = re.compile(rb"\x1b\[[<>=][0-9;]*[a-zA-Z]|\x1b\[\?[0-9;]*[nu]")


class Terminal:
    def __init__(self, machine, *command):
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.drawing = threading.Lock()
        launch = ["env", *map(str, command)]
        self.process = PtyProcess.spawn(launch, cwd=machine.project, env=machine.env, dimensions=(ROWS, COLUMNS))
        threading.Thread(target=self.draw, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate(force=True)
        self.process.close()

    def draw(self):
        stream = pyte.ByteStream(self.screen)
        with suppress(OSError):
            while data := os.read(self.process.fd, 65536):
                with self.drawing:
                    stream.feed(UNSUPPORTED.sub(b"", data))

    @property
    def text(self):
        with self.drawing:
            return "\n".join(line.rstrip() for line in self.screen.display if line.strip()).replace("\xa0", " ")

    @property
    def box(self):
        """What Claude Code's input box holds."""
        lines = [line for line in self.text.splitlines() if line.startswith("❯")]
        return lines[-1][1:].strip() if lines else None

    def see(self, words, times=1):
        until(lambda: self.text.count(words) >= times, what=lambda: f"no {words!r} on:\n{self.text}")

    def press(self, keys):
        self.process.write(keys.encode())

    def submit(self, line):
        """Type a line into Claude Code, and press Enter once it shows, so that it is not taken for a paste."""
        until(lambda: self.box is not None, what=lambda: self.text)
        self.press(line)
        until(lambda: line[:40] in (self.box or ""), what=lambda: self.text)
        self.press("\r")

    def turn(self, prompt):
        """Submit a prompt, and wait for the end of the stand-in's answer."""
        answers = self.text.count("reply from")
        self.submit(prompt)
        self.see("reply from", answers + 1)
        until(lambda: "esc to interrupt" not in self.text, what=lambda: self.text)

    def command(self, line, answer):
        times = self.text.count(answer)
        self.submit(line)
        self.see(answer, times + 1)

    def leave(self):
        """Exit Claude Code, which first asks if an agent is still at work."""
        self.submit("/exit")
        until(lambda: not self.process.isalive() or "Background work" in self.text, what=lambda: self.text)
        if self.process.isalive():
            self.press("\r")
        return self.exit_status()

    def exit_status(self):
        until(lambda: not self.process.isalive(), what=lambda: self.text)
        return self.process.exitstatus
