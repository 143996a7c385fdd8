"""Plain functions from a trace to a plotly figure."""
