"""How large a frame a step may make. A mistyped year or frequency would otherwise fill memory."""

MAX_ROWS = 20_000_000
"""38 years of minutes."""
MAX_COLUMNS = 100_000
"""A week of quarter-hourly lags of a hundred columns makes 67,200."""
MAX_CELLS = 500_000_000
"""4 GB of numbers."""


def require_room(
    rows: int, columns: int, *, step: str, remedy: str, rows_in_memory: int = 0
) -> None:
    """Call before allocating. As many rows as are in memory already are not too many."""
    rows, columns = int(rows), int(columns)  # numpy's integers would wrap around.
    if rows > max(MAX_ROWS, rows_in_memory):
        size, limit = f"{rows:,} rows", MAX_ROWS
    elif columns > MAX_COLUMNS:
        size, limit = f"{columns:,} columns", MAX_COLUMNS
    elif rows * columns > MAX_CELLS:
        size, limit = f"{rows:,} rows of {columns:,} columns", MAX_CELLS
    else:
        return
    unit = " cells" if limit == MAX_CELLS else ""
    raise ValueError(f"{step} would make {size}, and the limit is {limit:,}{unit}. {remedy}")
