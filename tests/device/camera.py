"""An IP camera on loopback, as far as RTSP needs one: it plays 16 kHz audio once, over TCP."""

import re
import socket
import struct
import threading

import numpy as np

_SESSION = "v=0\r\ns=camera\r\nm=audio 0 RTP/AVP 96\r\na=rtpmap:96 L16/16000\r\na=control:mic\r\n"
_REPLIES = {
    "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(_SESSION)}\r\n",
    "SETUP": "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\nSession: 1\r\n",
}
_PACKET_SAMPLES = 320


def start_camera(audio: np.ndarray) -> str:
    """Returns its URL."""
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=_serve, args=(listener, audio), daemon=True).start()
    return f"rtsp://127.0.0.1:{listener.getsockname()[1]}/stream"


def _serve(listener: socket.socket, audio: np.ndarray) -> None:
    with listener, listener.accept()[0] as client:
        method = ""
        while method != "PLAY":
            request = client.recv(4096).decode()
            method, number = request.split()[0], re.search(r"CSeq: \d+", request)[0]
            head = f"RTSP/1.0 200 OK\r\n{number}\r\n{_REPLIES.get(method, '')}\r\n"
            client.sendall((head + (_SESSION if method == "DESCRIBE" else "")).encode())
        packets = (audio * 32767).astype(">i2").reshape(-1, _PACKET_SAMPLES)
        for number, samples in enumerate(packets):
            packet = struct.pack(">BBHII", 0x80, 96, number, number * _PACKET_SAMPLES, 1)
            packet += samples.tobytes()
            client.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
        client.shutdown(socket.SHUT_WR)
        while client.recv(4096):
            pass
