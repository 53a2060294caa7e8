"""Figures, described as data. Only `svg` and `drawing` load Matplotlib."""

from moot.report.figures.plots import XY, Bars, Figure, Forest, Point, Series

__all__ = ["XY", "Bars", "Figure", "Forest", "Point", "Series"]
