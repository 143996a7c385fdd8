"""Knowing a data file by its name."""

import re

_ENDING = (
    r"\.(?:[ct]sv|txt|dat|json|jsonl|ndjson|geojson|parquet|pq|feather|arrow|xls[xmb]?|ods|xml"
    r"|html?|ya?ml|toml|ini|sql|pkl|pickle|joblib|np[yz]|gz|bz2|xz|zip|zst)"
)
DATA_FILE = re.compile(rf".+{_ENDING}", re.IGNORECASE)
_QUOTED = re.compile(rf"'([^'\n]{{1,1000}}{_ENDING})'", re.IGNORECASE)


def files_named(text: str) -> list[str]:
    """The text, if it is a data file's path; or the paths that it quotes, as SQL does."""
    return [text] if DATA_FILE.fullmatch(text) else _QUOTED.findall(text)
