"""`earmuff`, for a child that is to stop when its parent closes its standard input, or dies."""

import os
import signal
import threading

from earmuff_cli.main import main


def _stop_with_parent() -> None:
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    main(prog_name="earmuff")
