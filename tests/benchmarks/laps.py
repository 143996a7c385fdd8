"""Moments within a job's work, which are reported in CPU seconds from its start."""

import time

LAPS = {}


def lap(name):
    LAPS[name] = time.process_time()
