"""The countries that need no zone or coordinates: each uses its capital's."""

from typing import NamedTuple


class Capital(NamedTuple):
    zone: str
    lat: float
    lon: float


CAPITALS = {
    "AT": Capital("Europe/Vienna", 48.2082, 16.3738),
    "BE": Capital("Europe/Brussels", 50.8503, 4.3517),
    "BG": Capital("Europe/Sofia", 42.6977, 23.3219),
    "CH": Capital("Europe/Zurich", 46.948, 7.4474),
    "CZ": Capital("Europe/Prague", 50.0755, 14.4378),
    "DE": Capital("Europe/Berlin", 52.52, 13.405),
    "DK": Capital("Europe/Copenhagen", 55.6761, 12.5683),
    "ES": Capital("Europe/Madrid", 40.4168, -3.7038),
    "FI": Capital("Europe/Helsinki", 60.1699, 24.9384),
    "FR": Capital("Europe/Paris", 48.8566, 2.3522),
    "GB": Capital("Europe/London", 51.5074, -0.1278),
    "GR": Capital("Europe/Athens", 37.9838, 23.7275),
    "HU": Capital("Europe/Budapest", 47.4979, 19.0402),
    "IE": Capital("Europe/Dublin", 53.3498, -6.2603),
    "IT": Capital("Europe/Rome", 41.9028, 12.4964),
    "NL": Capital("Europe/Amsterdam", 52.3676, 4.9041),
    "NO": Capital("Europe/Oslo", 59.9139, 10.7522),
    "PL": Capital("Europe/Warsaw", 52.2297, 21.0122),
    "PT": Capital("Europe/Lisbon", 38.7223, -9.1393),
    "RO": Capital("Europe/Bucharest", 44.4268, 26.1025),
    "SE": Capital("Europe/Stockholm", 59.3293, 18.0686),
    "SK": Capital("Europe/Bratislava", 48.1486, 17.1077),
}
