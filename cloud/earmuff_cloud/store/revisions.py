"""Numbers the store's changes, and with them the events, so that no number is used twice.

The numbers keep up with the clock, in steps of 100 µs, so an old copy of the store that is put back
by whatever means does not bring its numbers back. All are exact in JavaScript and spreadsheets.
"""

import secrets

from earmuff_cloud.times import now_us

_STEP_US = 100
_FAR_AHEAD = 10**6
_LONGEST_SKIP = 10**8


class Revisions:
    """For one transaction. `used` is the highest that this process knows of, or at first 0."""

    def __init__(self, latest: int, used: int) -> None:
        clock = now_us() // _STEP_US
        if not used and latest > clock + _FAR_AHEAD:
            # The clock was set back, so it cannot tell what a lost run counted on from here.
            used = latest + secrets.randbelow(_LONGEST_SKIP)
        self.latest, self.used, self._clock = latest, max(used, latest), clock

    def next(self) -> int:
        self.latest = self.used = max(self.latest + 1, self.used + 1, self._clock)
        return self.latest
