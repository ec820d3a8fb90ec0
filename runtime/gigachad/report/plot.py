"""A scatter plot with intervals, as SVG."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from gigachad.report.static import text

_WIDTH, _HEIGHT = 640, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 600, 14, 292
_HUES, _LINE = 6, 13


class Point(NamedTuple):
    x: float
    y: float
    interval: Sequence[float] | None
    label: str
    filled: bool


class Axis(NamedTuple):
    ticks: dict[float, str]
    """By place along it, from 0 to 1."""
    place: Callable[[float], float]


def linear(values: Sequence[float]) -> Axis:
    """From zero, so that a small change looks small."""
    most = max(values) or 1
    unit = 10.0 ** floor(log10(most / 5))
    step = next(unit * size for size in (1, 2, 5, 10) if most <= unit * size * 5.001)
    steps = ceil(most / step - 1e-9)
    ticks = {at / steps: f"{at * step:,g}" for at in range(steps + 1)}
    return Axis(ticks, lambda value: value / (steps * step))


def logarithmic(values: Sequence[float]) -> Axis:
    """Zero has a tick of its own, below the rest."""
    powers = [log10(value) for value in values if value > 0] or [-3]
    low, high = max(floor(min(powers)), ceil(max(powers)) - 7) - 1, ceil(max(powers))

    def place(value: float) -> float:
        return max(0.0, log10(value) - low) / (high - low) if value > 0 else 0.0

    ticks = {place(10.0**power): f"{10.0**power:g}" for power in range(low + 1, high + 1)}
    return Axis({0.0: "0"} | ticks, place)


def figure(
    title: str,
    across: str,
    series: dict[str, list[Point]],
    scale: Callable[[Sequence[float]], Axis],
    *,
    joined: bool,
) -> str:
    points = [point for each in series.values() for point in each]
    bottom = linear([point.x for point in points])
    side = scale([value for point in points for value in (point.y, *(point.interval or ()))])

    def x(value: float) -> float:
        return round(_LEFT + bottom.place(value) * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(_BOTTOM - side.place(value) * (_BOTTOM - _TOP), 1)

    shapes = list(_frame(bottom, side, across))
    for number, each in enumerate(series.values()):
        path = " ".join(f"{x(p.x)},{y(p.y)}" for p in sorted(each, key=lambda point: point.x))
        marks = [f'<polyline points="{path}"/>'] * joined
        for point in each:
            low, high = map(y, point.interval or (point.y, point.y))
            marks.append(f'<path class="span" d="M{x(point.x)} {low}V{high}"/>')
            kind = "" if point.filled else ' class="hollow"'
            marks.append(f'<circle{kind} cx="{x(point.x)}" cy="{y(point.y)}" r="4.5"/>')
        shapes.append(f'<g class="hue{number % _HUES}">{"".join(marks)}</g>')
    shapes += _labels([(x(point.x), y(point.y), point.label) for point in points if point.label])
    keys = "".join(
        f'<li class="hue{number % _HUES}"><span class="key"></span>{text(name)}</li>'
        for number, name in enumerate(series)
    )
    return (
        f'<section class="card"><h2>{text(title)}</h2><svg class="plot" role="img"'
        f' aria-label="{text(title)}" viewBox="0 0 {_WIDTH} {_HEIGHT}">{"".join(shapes)}</svg>'
        f'<ul class="legend">{keys}</ul></section>'
    )


def _frame(bottom: Axis, side: Axis, across: str) -> Iterator[str]:
    for place, words in side.ticks.items():
        y = _BOTTOM - place * (_BOTTOM - _TOP)
        yield f'<path class="{"rule" if place else "axis"}" d="M{_LEFT} {y:.1f}H{_RIGHT}"/>'
        yield _words(_LEFT - 10, y + 4, words, "end")
    for place, words in bottom.ticks.items():
        yield _words(_LEFT + place * (_RIGHT - _LEFT), _BOTTOM + 20, words, "middle")
    yield _words((_LEFT + _RIGHT) / 2, _HEIGHT - 6, across, "middle")


def _labels(labels: list[tuple[float, float, str]]) -> Iterator[str]:
    """Beside its point. One that would cover something goes to the other side, or else lower."""
    taken = [(x - 5, x + 5, y) for x, y, _ in labels]
    for x, y, words in sorted(labels, key=lambda label: label[1]):
        width = 6.4 * len(words)
        starts = [s for s in (x + 9, x - 9 - width) if s > _LEFT and s + width < _WIDTH] or [x + 9]
        start, y = next(
            (start, at)
            for at in (y + drop for drop in range(0, _LINE * len(labels) + _HEIGHT, 2))
            for start in starts
            if all(abs(at - row) >= _LINE or start > b or start + width < a for a, b, row in taken)
        )
        taken.append((start, start + width, y))
        yield _words(x + 9, y + 4, words) if start > x else _words(x - 9, y + 4, words, "end")


def _words(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text(words)}</text>'
