"""GStreamer's RTSP server as a camera on loopback. Debian's own Python runs this file.

Arguments: a port, a user, a password and a folder. Each client of /NAME hears NAME.wav from its
start, as G.711. As from a camera that suppresses silence, no packet is sent for zeros.
"""

import sys
from pathlib import Path
from typing import Any

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

PIPELINE = (
    'filesrc location="{}" ! wavparse ! audioconvert ! audioresample ! audio/x-raw,rate=8000'
    " ! alawenc name=encoder ! rtppcmapay name=pay0 min-ptime=20000000 max-ptime=20000000"
)


def drop_zeros(_: Any, probe: Any) -> Any:
    buffer = probe.get_buffer()
    sound = any(buffer.extract_dup(0, buffer.get_size()))
    return Gst.PadProbeReturn.OK if sound else Gst.PadProbeReturn.DROP


def suppress_silence(_: Any, media: Any) -> None:
    pad = media.get_element().get_by_name("encoder").get_static_pad("sink")
    pad.add_probe(Gst.PadProbeType.BUFFER, drop_zeros)


def main(port: str, user: str, password: str, folder: str) -> None:
    Gst.init(None)
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
    auth, token = GstRtspServer.RTSPAuth(), GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "viewer")
    auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
    auth.add_digest(user, password, token)
    server.set_auth(auth)
    role = "viewer, media.factory.access=(boolean)true, media.factory.construct=(boolean)true"
    for path in Path(folder).glob("*.wav"):
        factory = GstRtspServer.RTSPMediaFactory(protocols=GstRtsp.RTSPLowerTrans.TCP)
        factory.set_launch(PIPELINE.format(path))
        factory.add_role_from_structure(Gst.Structure.new_from_string(role))
        factory.connect("media-configure", suppress_silence)
        server.get_mount_points().add_factory(f"/{path.stem}", factory)
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main(*sys.argv[1:])
