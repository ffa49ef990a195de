"""A stand-in for `systemctl --user`, which runs the installed units under systemd's real socket activator."""

import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

record = Path.home() / "service.pid"
if sys.argv[2] == "start":
    units = "".join(path.read_text() for path in Path.home().glob(".config/systemd/user/*")).replace("%%", "%")
    variables = [f"-E{shlex.split(line)[0]}" for line in re.findall("Environment=(.*)", units)]
    listen, command = re.search("ListenStream=(.*)", units)[1], shlex.split(re.search("ExecStart=:(.*)", units)[1])
    activator = subprocess.Popen(
        ["systemd-socket-activate", "-l", listen, *variables, *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    record.write_text(str(activator.pid))
elif sys.argv[2] == "stop" and record.exists():
    with suppress(psutil.NoSuchProcess):
        psutil.Process(int(record.read_text())).terminate()
    record.unlink()
