"""Names for the arrays that the parts hand to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Audio = NDArray[np.float32]
"""(samples,), mono, with full scale at 1."""

Floats = NDArray[np.float32]

Codes = NDArray[Any]
"""(windows,) of unsigned integers from a discrete encoder, else (windows, dim) of float32."""
