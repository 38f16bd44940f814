"""The picture of the envelope: a polar map of the current, or a line where that has one component."""

import numpy as np
from matplotlib.colors import ListedColormap

from auvdock.assess.review.envelope import Envelope
from auvdock.report.canvas import INK, Picture, canvas, drawn, label

# From the requirement down. They darken in order, so they can be told apart without their hues.
BANDS = {"meets the requirement": "#cfe8f7", "90% or more": "#fbd27a", "50% or more": "#e8853d", "less": "#a5352b"}
_SIZE = 4.6  # inches


def band(share: float, required: float) -> int:
    """Its position in `BANDS`."""
    return 0 if share >= required else 1 + (share < 0.9) + (share < 0.5)


def envelope_picture(envelope: Envelope, kind: str) -> Picture:
    picture = Picture("soft docks; the outline is the design range", kind)
    (_draw_map if envelope.axes[1:] else _draw_line)(envelope, picture)
    return picture


def _draw_map(envelope: Envelope, picture: Picture) -> None:
    """The second axis points down the page, as starboard does from above and depth from the side."""
    directions, speeds = np.radians([ray.direction for ray in envelope.rays]), np.array(envelope.speeds)
    bands = np.array([[band(share.value, envelope.required) for share in ray.soft] for ray in envelope.rays])
    angles = np.radians(np.arange(361))  # a cell has straight edges, so each is drawn as many thin ones
    nearest = np.argmax(np.cos((angles[:-1] + angles[1:])[:, None] / 2 - directions), axis=1)
    radii, design = np.append(0, speeds + speeds[1] / 2), np.array([complex(*point) for point in envelope.design])
    outline = np.linspace(design, np.roll(design, -1), 30).T.ravel()
    with drawn(picture, _SIZE, _SIZE) as figure:
        axes = figure.add_axes((0.09, 0.09, 0.82, 0.82), polar=True, theta_direction=-1)
        colours = ListedColormap(list(BANDS.values()))
        axes.pcolormesh(angles, radii, bands[nearest].T, cmap=colours, vmin=0, vmax=len(BANDS), rasterized=True)
        for colour, width in (("white", 3), (INK, 1.5)):  # so that it shows on the darkest band too
            axes.plot(np.angle(outline), np.abs(outline), color=colour, linewidth=width, zorder=3)
        axes.set_xticks(np.radians(range(0, 360, 30)))
        axes.set(ylim=(0, radii[-1]), yticks=speeds[2::2], yticklabels=[], axisbelow=False)
        axes.grid(color="white", linewidth=0.5)
        for speed in speeds[2::2]:
            plate = {"facecolor": "white", "linewidth": 0, "alpha": 0.8, "boxstyle": "round,pad=0.15"}
            text = f"{speed:g} {envelope.axes[0].unit}"
            axes.text(-np.pi / 2, speed, text, ha="center", va="center", size=8, color=INK, bbox=plate)


def _draw_line(envelope: Envelope, picture: Picture) -> None:
    (axis,), (ahead, astern), speeds = envelope.axes, envelope.rays, np.array(envelope.speeds)
    ends = [x for x, _ in envelope.design]
    with canvas(picture, label(axis.name, axis.unit), "soft, %") as axes:
        shares = [100 * share.value for share in (*astern.soft[::-1], *ahead.soft)]
        axes.plot([*-speeds[::-1], *speeds], shares, "o-", markersize=3)
        axes.axvspan(min(ends), max(ends), facecolor="none", edgecolor=INK)
        axes.set_ylim(-3, 103)
