"""A virtual microphone: a PulseAudio null sink of its own, which PortAudio reaches through ALSA."""

import os
import subprocess
import tempfile
from pathlib import Path

from earmuff_experiments.processes import wait_until

NAME = "Kitchen_USB"
_ENTRY = 'pcm.{} {{ type pulse; device "{}.monitor" }}\n'


class SoundServer:
    """Programs that are started with `env` see this microphone and no other."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="pulse-")  # a socket's path is short
        folder = Path(self._folder.name)
        self._socket = folder / "socket"
        self._alsa = folder / "asound.conf"
        self.env = {
            "ALSA_CONFIG_PATH": str(self._alsa),
            "PULSE_SERVER": f"unix:{self._socket}",
            "PULSE_RUNTIME_PATH": str(folder),
            "PULSE_STATE_PATH": str(folder),
            "PULSE_COOKIE": str(folder / "cookie"),
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
        }

    def plug_in(self, behind: tuple[str, ...] = ()) -> None:
        """Other microphones, which hear nothing, may come first and take its number."""
        sinks = [*behind, NAME]
        self._alsa.write_text("".join(map(_ENTRY.format, [*sinks, "default"], [*sinks, NAME])))
        modules = [f"module-null-sink sink_name={s} rate=48000 norewinds=1" for s in sinks]
        modules.append(f"module-native-protocol-unix auth-anonymous=1 socket={self._socket}")
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--disable-shm", "--use-pid-file=no"]
        self._process = subprocess.Popen(
            [*command, "--realtime=no", "--high-priority=no", *(f"--load={m}" for m in modules)],
            env=os.environ | self.env,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._socket.exists)

    def add(self, name: str) -> None:
        """Another microphone, which hears nothing, comes first while the server runs."""
        sink = ["module-null-sink", f"sink_name={name}", "rate=48000", "norewinds=1"]
        subprocess.check_output(["pactl", "load-module", *sink], env=os.environ | self.env)
        self._alsa.write_text(_ENTRY.format(name, name) + self._alsa.read_text())

    def unplug(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.unlink(missing_ok=True)

    def play(self, path: Path) -> subprocess.Popen:
        command = ["paplay", f"--device={NAME}", "--latency-msec=50", str(path)]
        return subprocess.Popen(command, env=os.environ | self.env)

    def close(self) -> None:
        self.unplug()
        self._folder.cleanup()
