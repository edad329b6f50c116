"""Keys that come faster than the screen changes.

Textual sends each key to the widget that has the focus on its arrival, though an earlier key may be about to move the
focus or the cursor. A label or a number would then land on the wrong task.
"""

import asyncio
import sys
from collections import deque
from time import monotonic, sleep

from textual import events
from textual.app import App
from textual.dom import DOMNode

_WAYS_OUT = ("q", "escape")
_PATIENCE_SECONDS = 0.5
_KEY_SECONDS = 0.1


class OrderlyApp(App[None]):
    """Takes a key only when the one before has had its effect, and while the screen is not `busy`."""

    def __init__(self) -> None:
        super().__init__()
        self._held: deque[events.Key] = deque()
        self._feeding = self._has_new_key = False

    @property
    def settled(self) -> bool:
        """Whether no key, no load and no update is under way."""
        return not self._feeding and not self._loading_screen() and not getattr(self.screen, "is_behind", False)

    def give_way_to_keys(self) -> None:
        """From now on, the calling worker stands still for a moment after each key, so that the screen is drawn first.

        Threads take equal turns at the interpreter, and a profile function is the one way to stop another's long call.
        """

        def stand_still(*_: object) -> None:
            if self._has_new_key:
                self._has_new_key = False
                sleep(_KEY_SECONDS)

        self._has_new_key = False
        sys.setprofile(stand_still)

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key) or event.is_forwarded or event.key == "ctrl+c":
            await super().on_event(event)
            return
        self._has_new_key = True
        self._held.append(event)
        if not self._feeding:
            self._feeding = True
            self.run_worker(self._feed())

    async def _feed(self) -> None:
        while self._held:
            await self._wait_for_load()
            await self._wait_for_layout()
            path = self._focus_path()
            await super().on_event(self._held.popleft())
            await _drain(path * 2)  # the key rises to its binding, and then the action's messages rise
            await _drain([self.screen])  # a new screen places its focus
            await _drain(self._focus_path())
        self._feeding = False

    async def _wait_for_load(self) -> None:
        """A key that leaves a long load drops those before it."""
        start = monotonic()
        while self._loading_screen():
            if monotonic() - start > _PATIENCE_SECONDS and any(held.key in _WAYS_OUT for held in self._held):
                while self._held[0].key not in _WAYS_OUT:
                    self._held.popleft()
                return
            await asyncio.sleep(0.02)
        await _drain([self.screen])

    async def _wait_for_layout(self) -> None:
        """A new widget has no size yet, and its size settles which columns it has and how long a page is."""
        start = monotonic()
        while self.focused and not self.focused.outer_size and monotonic() - start < _PATIENCE_SECONDS:
            await asyncio.sleep(0.005)

    def _loading_screen(self) -> bool:
        return getattr(self.screen, "busy", False)

    def _focus_path(self) -> list[DOMNode]:
        return (self.focused or self.screen).ancestors_with_self


async def _drain(nodes: list[DOMNode]) -> None:
    """Wait until each in turn has handled the messages that it holds, or is gone."""
    for node in nodes:
        reached = asyncio.get_running_loop().create_future()
        if node.is_running and node.call_later(reached.set_result, None):
            while node.is_running and not reached.done():
                await asyncio.wait([reached], timeout=0.05)
