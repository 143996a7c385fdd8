"""Time arithmetic: clocks, durations, steps, and where stamps leave gaps."""
