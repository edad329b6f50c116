"""A few SVG shapes. Colours are attributes for the light theme; a style sheet swaps them on a dark one."""

from html import escape
from typing import NamedTuple
from unicodedata import east_asian_width

from ae_render.primitives.escaping import visible

PALETTE = {  # light, dark
    "paper": ("#ffffff", "#14181f"),
    "ink": ("#1c2330", "#e8ecf2"),
    "soft": ("#5a6575", "#a3adbb"),
    "grid": ("#e3e7ed", "#2b323d"),
    "good": ("#0b7a4b", "#4cd395"),
    "bad": ("#b8401a", "#ff9770"),
    "reference": ("#1f5fc4", "#7fb0ff"),
    "limit": ("#7a3fb0", "#c9a0f0"),
}


class Box(NamedTuple):
    """A rectangle that something occupies."""

    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        """Whether the two share any area."""
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def holds(self, other: "Box") -> bool:
        """Whether `other` is wholly inside."""
        return (
            self.left <= other.left
            and other.right <= self.right
            and self.top <= other.top
            and other.bottom <= self.bottom
        )


def picture(width: float, height: float, title: str, shapes: list[str]) -> str:
    """A whole file, with its own background and no outside resource."""
    dark = "".join(f".f-{name}{{fill:{night}}}.s-{name}{{stroke:{night}}}" for name, (_, night) in PALETTE.items())
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" viewBox="0 0 {width:g} {height:g}"'
            ' role="img" font-family="Helvetica, Arial, DejaVu Sans, sans-serif">',
            f"<title>{xml_text(title)}</title>",
            f"<style>@media (prefers-color-scheme: dark){{{dark}}}</style>",
            rectangle(Box(0, 0, width, height), "paper"),
            *shapes,
            "</svg>\n",
        ]
    )


def xml_text(words: str) -> str:
    """Text for an XML element or attribute."""
    return escape(visible(words))


def text(
    x: float, y: float, words: str, colour: str = "ink", size: int = 12, anchor: str = "start", bold: bool = False
) -> str:
    """One line of text whose baseline is at `y`."""
    style = f'font-size="{size}"' + f' text-anchor="{anchor}"' * (anchor != "start") + ' font-weight="bold"' * bold
    return f'<text x="{x:.1f}" y="{y:.1f}" {style} {_paint(colour, None)}>{xml_text(words)}</text>'


def haloed(shape: str) -> str:
    """Text with a rim of the background's colour, which keeps it readable over lines."""
    return f'<g {_paint(None, "paper")} stroke-width="5" stroke-linejoin="round" paint-order="stroke">{shape}</g>'


def line(points: list[tuple[float, float]], colour: str, width: float = 1, dashed: bool = False) -> str:
    """Straight segments through the points."""
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    dashes = ' stroke-dasharray="5 4"' * dashed
    return f'<polyline points="{path}" stroke-width="{width:g}"{dashes} {_paint(None, colour)}/>'


def rectangle(box: Box, colour: str, opacity: float = 1) -> str:
    """A filled rectangle."""
    size = f'width="{box.right - box.left:.1f}" height="{box.bottom - box.top:.1f}"'
    return f'<rect x="{box.left:.1f}" y="{box.top:.1f}" {size} opacity="{opacity:g}" {_paint(colour, None)}/>'


def marker(x: float, y: float, shape: str, colour: str, radius: float = 5) -> str:
    """A `dot`, a `ring`, a `square`, a `diamond`, or a `target` (a dot in a ring)."""
    if shape == "diamond":
        r = radius * 1.5
        corners = f"{x:.1f},{y - r:.1f} {x + r:.1f},{y:.1f} {x:.1f},{y + r:.1f} {x - r:.1f},{y:.1f}"
        return f'<polygon points="{corners}" {_paint(colour, None)}/>'
    if shape == "square":
        return rectangle(Box(x - radius, y - radius, x + radius, y + radius), colour)
    if shape == "target":
        return marker(x, y, "ring", colour, radius + 3.5) + marker(x, y, "dot", colour, radius - 0.5)
    paint = _paint("paper", colour) + ' stroke-width="1.8"' if shape == "ring" else _paint(colour, None)
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:g}" {paint}/>'


def text_width(words: str, size: int = 12) -> float:
    """An upper estimate for common sans-serif fonts."""
    return size * sum(map(_letter_width, visible(words)))


def fitted(words: str, width: float, size: int = 12) -> str:
    """The text, with its middle left out if it is too wide."""
    shown, keep = words, min(len(words) // 2, 200)
    while text_width(shown[:1000], size) > width and keep > 1:
        keep -= 1
        shown = f"{words[:keep]}\u2026{words[-keep:]}"
    return shown


def _letter_width(letter: str) -> float:
    if letter in "mwMW@%" or east_asian_width(letter) in "WF":
        return 1.0
    return 0.4 if letter in " .,:;'|!-()fijlrt" else 0.76 if letter.isupper() else 0.64


def _paint(fill: str | None, stroke: str | None) -> str:
    classes = " ".join(f"{kind}-{colour}" for kind, colour in (("f", fill), ("s", stroke)) if colour)
    outline = f' stroke="{PALETTE[stroke][0]}"' if stroke else ""
    return f'class="{classes}" fill="{PALETTE[fill][0] if fill else "none"}"{outline}'
