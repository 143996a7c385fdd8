"""Small pipelines over rows held in memory."""

from datetime import UTC, datetime

from workbench import records

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
URL = "https://example.test/rows"


def source_of(rows):
    """A row that is not yet a `Fetched` comes from `URL` at `NOON`. Each run reads `rows` anew."""

    class Listed(records.EskerSource):
        def fetch_all(self):
            for row in rows:
                yield row if isinstance(row, records.Fetched) else records.Fetched(row, URL, NOON)

    return Listed


def as_given(cls, raw):
    return cls(**raw)


def define(rows, fields=None, *, transform=as_given, key="name", members=(), **options):
    """A model with a `name` and the given further fields."""
    body = {
        "__annotations__": {"name": str, **(fields or {})},
        "transform": classmethod(transform),
        **dict(members),
    }
    decorate = records.pipeline(
        "xx.things@1.0.0", source=source_of(rows), entity_type="thing", key=key, **options
    )
    return decorate(type("Thing", (), body))


def named(*names):
    return [{"name": name} for name in names]


def stored(model, folder, **options):
    return records.read(records.run(model, folder, **options).path)


def contents(folder):
    """Everything in a folder but its lock; `None` for a subfolder."""
    paths = (path for path in folder.iterdir() if path.name != ".workbench.lock")
    return {path.name: path.read_bytes() if path.is_file() else None for path in paths}
