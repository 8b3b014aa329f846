"""Draws tfmini's speed-up over the fastest correct peer, model by model, as an SVG. Needs matplotlib."""

from __future__ import annotations

import argparse
from pathlib import Path

from bench.speedups import Speedup, parse_timings, speedups

FASTER = "#2a78b5"
SLOWER = "#c8553d"
MUTED = "#555555"


def draw(bars: list[Speedup], title: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    # Text stays text, which keeps the file small, and equal figures give an equal file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tfmini", "font.size": 9})
    figure = Figure(figsize=(7.5, 1 + 0.3 * len(bars)), layout="constrained")
    axes = figure.subplots()
    ratios = [bar.ratio for bar in bars]
    drawn = axes.barh(range(len(bars)), ratios, 0.65, color=[FASTER if ratio >= 1 else SLOWER for ratio in ratios])
    axes.bar_label(drawn, [f"{ratio:.2f}×" for ratio in ratios], padding=3)
    axes.axvline(1, color=MUTED, linewidth=0.8, linestyle="--", zorder=0)
    axes.set_yticks(range(len(bars)), [bar.ours.model for bar in bars])
    axes.set(xlim=(0, 1.15 * max(1, *ratios)), xlabel="the fastest peer's time ÷ tfmini's")
    axes.invert_yaxis()
    axes.set_title(title, loc="left")
    notes = axes.secondary_yaxis("right")
    notes.set_yticks(
        range(len(bars)), [f"{bar.ours.ms:.3g} ms; {bar.peer.runtime} {bar.peer.ms:.3g}" for bar in bars], color=MUTED
    )
    for each in (axes, notes):
        each.tick_params(axis="y", length=0)
        each.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.chart", description=__doc__)
    parser.add_argument("times", type=Path, help="a result of bench.peers, or lines of model, runtime and milliseconds")
    parser.add_argument("svg", type=Path)
    parser.add_argument("--title", default="")
    options = parser.parse_args()
    try:
        bars = speedups(parse_timings(options.times.read_text()))
        if not bars:
            raise ValueError("no model has a time both for 'tfmini' and for a peer")
        draw(bars, options.title, options.svg)
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
