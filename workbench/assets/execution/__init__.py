"""Running assets: directly, as a DAG, as a backfill, or as a preview.

Assets and DAGs call this package, so it imports their classes only for typing.
"""
