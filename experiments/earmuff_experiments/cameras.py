"""Virtual cameras: a real RTSP server on loopback, which plays the WAV files of a folder."""

import subprocess
from pathlib import Path
from typing import Self
from urllib.parse import quote

from earmuff.errors import EarmuffError

USER, PASSWORD = "admin", "s3cr@t/word"
_SERVER = ("/usr/bin/python3", "-I", str(Path(__file__).with_name("rtsp_server.py")))


class Cameras:
    """It takes a free port when it first starts, and the same one again after `kill`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, 0

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> Self:
        command = [*_SERVER, str(self.port), USER, PASSWORD, str(self.folder)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.process.stdout
        with self.process.stdout as output:
            if not (line := output.readline()):
                raise EarmuffError(
                    "the RTSP server did not start; install python3-gi, gstreamer1.0-plugins-good"
                    " and gir1.2-gst-rtsp-server-1.0"
                )
        self.port = int(line)
        return self

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def url(self, name: str, password: str = PASSWORD) -> str:
        return f"rtsp://{USER}:{quote(password, safe='')}@127.0.0.1:{self.port}/{name}"
