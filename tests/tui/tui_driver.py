"""Drives the app as a user would, from plain tests."""

import asyncio
import os
import re
from contextlib import closing, contextmanager
from unittest.mock import patch

from textual import events
from textual.widgets import Input

from ae_cli.arguments.parser import build_parser
from ae_cli.commands.review import app_for, review_for

WIDE = (140, 45)
HOSTILE = "[/x]\x1b[2J\u202e\u6f22[b]"
SPELT_OUT = "[/x]\\x1b[2J\\u202e\u6f22[b]"
_NAMED = {"/": "slash", "?": "question_mark", "[": "left_square_bracket", "]": "right_square_bracket"}
_ASK_FOR_A_FRAME = ("_layout_required", "_scroll_required", "_dirty_widgets", "_callbacks")


def prose(text):
    return " ".join(text.split())


def row_of(text, words):
    """The first row of the screen that has these words."""
    return next(row for row in text.splitlines() if words in row)


class User:
    """Each action returns the screen's text, once it has come to rest."""

    def __init__(self, pilot, loop):
        self.app, self._pilot, self._loop = pilot.app, pilot, loop

    @property
    def text(self):
        with self.app._context():  # a widget that has yet to be drawn asks for its app
            return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def cursor(self):
        """The first row that a cursor is on."""
        return next(row for row in self.text.splitlines() if "\u25b8" in row).partition("\u25b8")[2]

    @property
    def notices(self):
        return " ".join(notice.message for notice in self.app._notifications)

    def press(self, keys, wait=True):
        """The keys arrive all at once, as from the fastest typist."""

        async def send():
            for key in keys.split():
                self.app.post_message(events.Key(_NAMED.get(key, key), key if len(key) == 1 else None))

        self.run(send())
        return self.rest() if wait else None

    def click(self, words):
        y, row = next((y, row) for y, row in enumerate(self.text.splitlines()) if words in row)
        self.run(self._pilot.click(offset=(row.index(words), y)))
        return self.rest()

    def wheel(self, x, y):
        self.run(self._pilot._post_mouse_events([events.MouseScrollDown], offset=(x, y)))
        return self.rest()

    def resize(self, *size):
        self.run(self._pilot.resize_terminal(*size))
        return self.rest()

    def rest(self):
        async def wait():
            while self._has_work():
                await asyncio.sleep(0.002)
            return self.text

        return self.run(wait())

    def until_exit(self):
        async def wait():
            while self.app.return_code is None:
                await asyncio.sleep(0.01)

        self.run(wait())

    def picture(self):
        """An SVG that needs nothing from outside."""
        svg = self.run(self._screenshot())
        svg = re.sub(r"\s*@font-face \{.*?\}|\s*<!-- Generated.*?-->", "", svg, flags=re.DOTALL)
        svg = svg.replace("Fira Code, monospace", "Menlo, Consolas, DejaVu Sans Mono, monospace")
        return "".join(
            f"{row.strip()}\n" for row in re.sub(r"terminal-\d+", "t", svg).splitlines() if row.strip()
        ).encode()

    def run(self, work):
        return self._loop.run(asyncio.wait_for(work, 60))

    async def _screenshot(self):
        return self.app.export_screenshot(simplify=True)

    def _has_work(self):
        """Whether a key, a worker, a message, a timer, an animation or a frame is still to come."""
        app = self.app
        screens = app.screen_stack[-2 if app.screen.is_modal else -1 :]
        nodes = [app, *(node for screen in screens for node in screen.walk_children(with_self=True))]
        return (
            not app.settled
            or asyncio.get_running_loop()._ready  # a message wakes the task that handles it
            or any(
                timer._repeat == 0 and not timer._task.done() for node in nodes for timer in node._timers if timer._task
            )
            or app.animator._animations
            or app.screen._repaint_required  # a screen behind a dialog never clears this
            or any(getattr(screen, flag) for screen in screens for flag in _ASK_FOR_A_FRAME)
        )


@contextmanager
def reviewing(*words, size=(80, 24), checks=None, wait=True, colour=True):
    """A user in front of `review` with these words."""
    args = build_parser().parse_args(["review", *map(str, words)])
    args.checks = checks
    steady_cursor = patch.object(Input, "_toggle_cursor", lambda _: None)
    with closing(review_for(args)) as review, steady_cursor, asyncio.Runner() as loop:
        with patch.dict(os.environ, NO_COLOR="1"):
            if colour:
                del os.environ["NO_COLOR"]
            app = app_for(review)
        app.animation_level, app.theme = "none", "textual-dark"
        session = app.run_test(size=size)
        user = User(loop.run(session.__aenter__()), loop)
        try:
            if wait:
                user.rest()
            yield user
        finally:
            loop.run(session.__aexit__(None, None, None))
