"""The report's drawings. They hold no user's text: the page sets names, so any script or symbol shows."""

import base64
import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from knnbatch.audit.plane import Axis, Regions

#: Okabe and Ito's colors, then four of Paul Tol's. Shapes differ too, so no label depends on color alone.
_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#999933", "#44aa99"),
)
_SHAPES = ("o", "^", "s", "D", "v")
_INK = "#1c2530"
#: The plot's left, bottom, width and height, as shares of the picture.
FRAME = (0.135, 0.075, 0.83, 0.89)
_STYLE = {"font.size": 10.5, "axes.edgecolor": "#8793a0", "xtick.color": "#46525f", "ytick.color": "#46525f"}
_drawing = threading.Lock()  # matplotlib's style is global.


class Mark(NamedTuple):
    color: str
    shape: str


#: A mark for each of the most common labels, and a last one for all others.
MARKS = (
    *(Mark(_COLORS[at % len(_COLORS)], _SHAPES[at % len(_SHAPES)]) for at in range(20)),
    Mark("#a8a8a8", "o"),
)


#: The marks from this one on repeat a color.
FIRST_STRIPED = len(_COLORS)


class Dots(NamedTuple):
    places: np.ndarray  #: (dots, 2), from 0 to 1.
    marks: np.ndarray  #: Indexes of MARKS.


def scatter(axes: Sequence[Axis], samples: Dots, new: Dots, unfamiliar: np.ndarray) -> str:
    with _canvas() as plot:
        _frame(plot, axes)
        _dots(plot, samples, _area(samples), alpha=0.55 if len(new.marks) else 0.8, linewidths=0)
        area = 58 if len(new.marks) <= 50 else 22
        _dots(plot, new, area, edgecolors=_INK, linewidths=0.7)
        rings = new.places[unfamiliar]
        plot.scatter(
            rings[:, 0],
            rings[:, 1],
            s=4 * area,
            facecolors="none",
            edgecolors="#b3261e",
            linewidths=1.3,
            clip_on=False,
        )
        return _address(plot)


def regions(axes: Sequence[Axis], found: Regions, marks: np.ndarray, samples: Dots) -> str:
    """`marks` has an index of MARKS for each label. A color that is used a second time is striped."""
    tints = to_rgba_array([mark.color for mark in MARKS])[marks[found.winners], :3]
    strength = np.where(found.winners < 0, 0, np.where(found.unfamiliar, 0.14, 0.42))
    pixels = 1 - (1 - tints) * strength[..., None]
    up, across = np.indices(found.winners.shape) // max(1, found.winners.shape[1] // 100)
    is_striped = (marks >= FIRST_STRIPED) & (marks < len(MARKS) - 1)
    pixels[is_striped[found.winners] & ((up + across) % 3 == 0)] = 1
    if found.cells is not None:
        pixels[_borders(found.cells)] *= 0.7
    if len(found.winners) >= 200:
        pixels[_borders(found.winners)] *= 0.6
    with _canvas() as plot:
        plot.imshow((255 * pixels).astype(np.uint8), origin="lower", extent=(0, 1, 0, 1), aspect="auto")
        _frame(plot, axes)
        _dots(plot, samples, 0.6 * _area(samples), edgecolors="white", linewidths=0.3)
        return _address(plot)


def k_curve(ks: Sequence[int], scores: Sequence[float], chosen: int) -> str:
    with _canvas(height=3.0) as plot:
        plot.plot(ks, scores, marker="o", markersize=4, color=_COLORS[0])
        plot.plot(chosen, scores[ks.index(chosen)], "o", ms=12, mfc="none", mec=_COLORS[5], mew=2)
        plot.set_xscale("log")
        ticks, gap = [chosen], np.log(max(ks) + 1) / 11
        for k in ks:
            ticks += [k] if all(abs(np.log(k / tick)) > gap for tick in ticks) else []
        plot.set_xticks(ticks, map(str, ticks))
        plot.minorticks_off()
        margin = max(0.01, 0.12 * (max(scores) - min(scores)))
        plot.set_ylim(min(scores) - margin, min(max(scores) + margin, 1 + margin / 3))
        levels = MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=2).tick_values(*plot.get_ylim())
        low, high = plot.get_ylim()
        plot.set_yticks([level for level in levels if max(low, -1e-9) <= level <= min(high, 1 + 1e-9)])
        plot.yaxis.set_major_formatter(lambda level, _: f"{round(100 * level, 1):g}%")
        plot.grid(axis="y", color="#e3e7eb")
        plot.set_position((FRAME[0], 0.11, FRAME[2], 0.87))
        return _address(plot)


@contextmanager
def _canvas(height: float = 4.2) -> Iterator[Axes]:
    with _drawing, matplotlib.style.context(["default", _STYLE]):
        yield Figure(figsize=(5, height), dpi=190).add_axes(FRAME)


def _address(plot: Axes) -> str:
    """The picture as a data URL."""
    picture = io.BytesIO()
    plot.get_figure(root=True).savefig(picture, format="png", metadata={"Software": None})  # type: ignore[union-attr]
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def _frame(plot: Axes, axes: Sequence[Axis]) -> None:
    plot.set_yticks([])
    for side, axis in zip((plot.xaxis, plot.yaxis), axes, strict=False):
        low, high = axis.value(np.array([0.0, 1.0]))
        locator = (
            LogLocator(subs=(1, 3) if high < 2000 * low else (1,), numticks=7)
            if axis.is_log
            else MaxNLocator(6, steps=[1, 2, 5, 10])
        )
        ticks = np.array([tick for tick in locator.tick_values(low, high) if low <= tick <= high])
        side.set_ticks(axis.place(ticks), [f"{tick:,.7g}" for tick in ticks])
    if any(len(label.get_text()) > 6 for label in plot.get_yticklabels()):
        plot.tick_params(axis="y", labelrotation=60, labelsize=8)
    plot.set(xlim=(0, 1), ylim=(0, 1))


def _area(dots: Dots) -> float:
    return float(np.clip(330 / max(len(dots.marks), 1) ** 0.5, 9, 34))


def _dots(plot: Axes, dots: Dots, area: float, **style: Any) -> None:
    """The rarer labels come last, and so on top."""
    for at in (len(MARKS) - 1, *range(len(MARKS) - 1)):
        if len(places := dots.places[dots.marks == at]):
            color, shape = MARKS[at]
            plot.scatter(
                places[:, 0],
                places[:, 1],
                s=area,
                color=color,
                marker=shape,
                clip_on=False,
                zorder=3,
                **style,
            )


def _borders(grid: np.ndarray) -> np.ndarray:
    return (np.diff(grid, axis=0, prepend=grid[:1]) != 0) | (np.diff(grid, axis=1, prepend=grid[:, :1]) != 0)
