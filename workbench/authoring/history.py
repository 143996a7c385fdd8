"""The drafts that Undo and Redo move through."""

from dataclasses import dataclass, replace

from workbench.authoring.draft import Draft, Start

_VERSIONS_KEPT = 500


@dataclass(frozen=True, eq=False)
class Version:
    draft: Draft | None = None
    """`None` before anything has been chosen to start from."""
    start: Start | None = None
    item: str = ""
    """The id of the item that the edit was about."""
    edited_from: Draft | None = None
    """Until the edit has been followed up: the last draft that was."""

    def edited(self, draft: Draft, item: str) -> "Version":
        return Version(draft, self.start, item, self.edited_from or self.draft)


class History:
    def __init__(self, first: Version) -> None:
        self._versions, self._position = [first], 0

    @property
    def current(self) -> Version:
        return self._versions[self._position]

    @property
    def untouched(self) -> bool:
        return len(self._versions) == 1

    def can_move(self, by: int) -> bool:
        return 0 <= self._position + by < len(self._versions)

    def move(self, by: int) -> str:
        """Back or forward by one. Gives the item of the edit that was undone or redone."""
        left = self.current
        self._position += by if self.can_move(by) else 0
        return (left if by < 0 else self.current).item

    def push(self, version: Version) -> None:
        self._versions = [*self._versions[: self._position + 1], version][-_VERSIONS_KEPT:]
        self._position = len(self._versions) - 1

    def settle(self, draft: Draft) -> None:
        """Put in the current draft's place what following its edit up has made of it."""
        self._versions[self._position] = replace(self.current, draft=draft, edited_from=None)
