"""An observer for tests of fetching, which notes each wait in place of sitting through it."""

from contextlib import contextmanager

from workbench.engine.cancel import Cancelled
from workbench.io.observers import Observer, observed_by


class Watcher(Observer):
    def __init__(self):
        self.requests, self.fractions, self.waits = [], [], []
        self.cancelled = False

    def requested(self, record):
        self.requests.append(record)

    def progressed(self, fraction, message):
        self.fractions.append(fraction)

    def pause(self, seconds):
        if self.cancelled:
            raise Cancelled
        if seconds:
            self.waits.append(seconds)


@contextmanager
def watching():
    watcher = Watcher()
    with observed_by(watcher):
        yield watcher
