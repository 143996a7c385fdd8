"""How the service treats each variable in time."""

import re

_OVER_AN_INTERVAL = re.compile(
    r"precipitation(?!_type)|^rain|showers|snowfall(?!_height)|^hail|runoff|evapotranspiration"
    r"|radiation|irradiance|sunshine_duration|uv_index|gusts|temperature_2m_m(in|ax)"
)
_FROM_RADIATION = re.compile(r"radiation|irradiance|sunshine_duration|uv_index|^et0_")


def ends_its_interval(variable: str) -> bool:
    """Whether it is a sum, mean or extreme of the time before its stamp."""
    return bool(_OVER_AN_INTERVAL.search(variable)) and not variable.endswith("_instant")


def reads_radiation(variable: str, model: str) -> bool:
    # JMA's model with points hours apart has no radiation to add to the felt temperature.
    felt = variable == "apparent_temperature" and not model.startswith("jma_")
    return felt or bool(_FROM_RADIATION.search(variable))
