"""A cloud's data folder as 0.1.0 left it, with what that release printed in `given.json`.

Its webhook had taken the first two of three events. The keys were made for this test.
"""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from cloud.servers import Receiver
from cloud.wire import api, attempt, windows
from cloud_process import CloudProcess, eventually
from grpc import StatusCode
from standardwebhooks import Webhook
from tools.tones import tone_bundle

from earmuff_protos.enrollment import decode_enrollment

FOLDER = Path(__file__).parent / "cloud"
GIVEN = json.loads((FOLDER / "given.json").read_text())


def test_the_store_keys_secret_and_enrolments_still_work(tmp_path):
    data, tones = tmp_path / "data", tone_bundle(tmp_path / "tones")
    shutil.unpack_archive(FOLDER / "data.zip", data)
    verifier = Webhook((data / "webhook-secret").read_text().strip())

    def send(line):
        given = decode_enrollment(line)
        keys = {"credential": given.credential, "authority": given.authority}
        return attempt(cloud.address, tones, given.device, windows("h"), **keys)

    with Receiver() as hook:
        with closing(sqlite3.connect(data / "earmuff.db")) as db, db:  # it has another port now
            key = f"webhook:{hashlib.sha256(hook.url.encode()).hexdigest()}"
            db.execute("UPDATE deliveries SET receiver = ?", [key])
        with CloudProcess(data, "--model", tones.path, "--webhook", hook.url) as cloud:
            assert (
                api(cloud, "events", password=GIVEN["password"])["events"] == GIVEN["events"][::-1]
            )
            (hall,) = api(cloud, "devices", password=GIVEN["password"])["devices"]
            assert all(hall[key] == GIVEN["devices"][0][key] for key in ("name", "labels", "rules"))
            eventually(lambda: hook.taken)
            assert "revoked" in send(GIVEN["revoked"])[1]
            assert send(GIVEN["enrollment"])[0] == StatusCode.OK
            eventually(lambda: len(hook.taken) == 2)
    missed, new = (verifier.verify(body, headers)["data"] for headers, body in hook.taken)
    assert GIVEN["events"][-1].items() <= missed.items()
    assert new["id"] > missed["id"]
