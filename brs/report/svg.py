"""Small charts as SVG. They carry their own styles, so that they look alike in a page and as files."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from brs.report.wording import MINUS, clipped

BLUE, ORANGE, GREY, INK = "#1f63b5", "#c4560c", "#8a94a0", "#3d4752"
PALETTE = (
    BLUE,
    ORANGE,
    "#23875a",
    "#b8336a",
    "#7350b5",
    "#8a6a1f",
    "#1a9db5",
    "#3d4752",
    "#d99a06",
    "#e586b5",
)
WIDTH, HEIGHT = 400, 270
LEFT, RIGHT, TOP, BOTTOM = 58, 382, 18, 226
LABEL = ' font-size="11" stroke="#fff" stroke-width="3" paint-order="stroke"'


def plain(value: float) -> str:
    for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if abs(value) >= size:
            return plain(value / size) + suffix
    return f"{round(value, 10) + 0.0:g}".replace("-", MINUS)


def as_percent(value: float) -> str:
    return f"{plain(100 * value)}%"


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[float]
    write: Callable[[float], str] = plain

    @classmethod
    def around(cls, title: str, values: ArrayLike, write: Callable[[float], str] = plain) -> "Axis":
        """From zero to the values, with round ticks."""
        low, high = float(np.min(values, initial=0)), float(np.max(values, initial=0))
        high = high if high > low else low + 1
        unit = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(unit * n for n in (1, 2, 2.5, 5, 10, 20) if (high - low) / (unit * n) <= 5.5)
        ticks = step * np.arange(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
        return cls(title, ticks[0], ticks[-1], ticks.tolist(), write)

    @classmethod
    def shares(cls, title: str) -> "Axis":
        return cls.around(title, [1], as_percent)

    @classmethod
    def counting(cls, title: str, count: int) -> "Axis":
        return cls(title, 0.4, count + 0.6, range(1, count + 1, -(-count // 10)))


class Chart:
    """Marks are drawn in the order of the calls. Every text is escaped."""

    def __init__(self, title: str, x: Axis, y: Axis) -> None:
        self._title, self._x, self._y = title, x, y
        self._marks: list[str] = []
        for tick, at in zip(y.ticks, self._down(y.ticks), strict=True):
            self._marks.append(f'<path d="M{LEFT} {at}H{RIGHT}" stroke="{"#e6e9ed" if tick else GREY}"/>')
            self._text(LEFT - 7, at + 4, y.write(tick), "end")
        for tick, at in zip(x.ticks, self._across(x.ticks), strict=True):
            self._text(at, BOTTOM + 17, x.write(tick))
        self._text((LEFT + RIGHT) / 2, HEIGHT - 7, x.title)
        self._marks.append('<g transform="rotate(-90)">')
        self._text(-(TOP + BOTTOM) / 2, 12, y.title)
        self._marks.append("</g>")

    def line(self, x: ArrayLike, y: ArrayLike, colour: str = BLUE, width: float = 2.2, tip: str = "") -> None:
        style = f'fill="none" stroke="{colour}" stroke-width="{width}" stroke-linejoin="round"'
        self._mark("polyline", f'points="{self._points(x, y)}" {style}', tip)

    def area(self, x: ArrayLike, y: ArrayLike) -> None:
        """Shade between a curve and the straight line that joins its ends."""
        self._mark("polygon", f'points="{self._points(x, y)}" fill="{BLUE}" opacity=".08"')

    def guide(self, x: ArrayLike, y: ArrayLike, tip: str = "") -> None:
        style = f'fill="none" stroke="{GREY}" stroke-width="1.3" stroke-dasharray="5 4"'
        self._mark("polyline", f'points="{self._points(x, y)}" {style}', tip)

    def bar(self, x: float, y: float, label: str, tip: str, colour: str = BLUE) -> None:
        (left, right), (top, base) = self._across([x - 0.38, x + 0.38]), self._down([y, 0])
        self._mark("path", f'd="M{left} {base}V{top}H{right}V{base}z" fill="{colour}"', tip)
        self._text((left + right) / 2, top - 4, label, style=LABEL)

    def dot(self, x: float, y: float, tip: str, colour: str = BLUE) -> None:
        (across,), (down,) = self._across([x]), self._down([y])
        self._mark("circle", f'cx="{across}" cy="{down}" r="4.2" fill="{colour}" stroke="#fff"', tip)

    def cloud(self, x: ArrayLike, y: ArrayLike) -> None:
        moves = "".join(f"M{a} {b}h0" for a, b in zip(self._across(x), self._down(y), strict=True))
        self._mark(
            "path", f'd="{moves}" stroke="{BLUE}" stroke-width="2.2" stroke-linecap="round" opacity=".55"'
        )

    def svg(self, place: str = "") -> Markup:
        return Markup(
            f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" {place} font-size="12" fill="{INK}" role="img" '
            f'aria-label="{Markup.escape(self._title)}">{"".join(self._marks)}</svg>'
        )

    def _mark(self, tag: str, attributes: str, tip: str = "") -> None:
        title = f"<title>{Markup.escape(clipped(tip, 120))}</title>" if tip else ""
        self._marks.append(f"<{tag} {attributes}>{title}</{tag}>")

    def _text(self, x: float, y: float, text: str, anchor: str = "middle", style: str = "") -> None:
        self._marks.append(
            f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}"{style}>{Markup.escape(text)}</text>'
        )

    def _points(self, x: ArrayLike, y: ArrayLike) -> str:
        return " ".join(f"{a},{b}" for a, b in zip(self._across(x), self._down(y), strict=True))

    def _across(self, values: ArrayLike) -> list[float]:
        return np.interp(np.asarray(values), [self._x.low, self._x.high], [LEFT, RIGHT]).round(1).tolist()

    def _down(self, values: ArrayLike) -> list[float]:
        return np.interp(np.asarray(values), [self._y.low, self._y.high], [BOTTOM, TOP]).round(1).tolist()


def sheet(title: str, charts: Sequence[Chart], per_row: int = 3) -> str:
    """A file of its own, with the charts in a grid under the title."""
    width, height = WIDTH * min(len(charts), per_row) + 20, HEIGHT * -(-len(charts) // per_row) + 50
    size = f'width="{WIDTH}" height="{HEIGHT}"'
    panels = "".join(
        chart.svg(f'x="{10 + i % per_row * WIDTH}" y="{40 + i // per_row * HEIGHT}" {size}')
        for i, chart in enumerate(charts)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif">'
        '<rect width="100%" height="100%" fill="#fff"/>'
        f'<text x="50%" y="26" text-anchor="middle" font-size="15">{Markup.escape(title)}</text>'
        f"{panels}</svg>\n"
    )
