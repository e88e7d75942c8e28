"""The numbers that predictions.json and pred.json may hold."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat, ValidationInfo

_MAX_FLOAT32 = float(np.finfo(np.float32).max)
_ROUNDING = 1e-3


def _one_per_class(probabilities: list[float], info: ValidationInfo) -> list[float]:
    assert info.context is not None
    if len(probabilities) != (wanted := info.context["num_classes"]):
        raise ValueError(f"needs {wanted} numbers, one for each class, not {len(probabilities)}")
    return probabilities


Metres = Annotated[FiniteFloat, Field(ge=-_MAX_FLOAT32, le=_MAX_FLOAT32)]
Probability = Annotated[FiniteFloat, Field(ge=-_ROUNDING, le=1 + _ROUNDING)]
ClassProbabilities = Annotated[list[Probability], AfterValidator(_one_per_class)]
