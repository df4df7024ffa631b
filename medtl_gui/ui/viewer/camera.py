"""The zoom and pan that the panes share. Picture points are fractions of its width and height."""

from dataclasses import dataclass

Pair = tuple[float, float]
_ZOOMS = (0.25, 200.0)


@dataclass
class Camera:
    zoom: float = 1.0  # 1: the picture just fits
    centre: Pair = (0.5, 0.5)  # the picture point in the middle of a pane

    def fit(self) -> None:
        self.zoom, self.centre = 1.0, (0.5, 0.5)

    def place(self, extent: Pair, pane: Pair) -> tuple[float, float, float, float]:
        """Left, top, width and height in the pane, of a picture whose true width and height are `extent`."""
        scale = self.zoom * min(pane[0] / extent[0], pane[1] / extent[1])
        width, height = extent[0] * scale, extent[1] * scale
        return pane[0] / 2 - self.centre[0] * width, pane[1] / 2 - self.centre[1] * height, width, height

    def pan(self, across: float, down: float) -> None:
        """Moves the picture, but never out of sight."""
        self.centre = min(max(self.centre[0] - across, 0), 1), min(max(self.centre[1] - down, 0), 1)

    def zoom_by(self, factor: float, about: Pair | None = None) -> None:
        """The picture point `about` stays where it is."""
        before, self.zoom = self.zoom, min(max(self.zoom * factor, _ZOOMS[0]), _ZOOMS[1])
        if about:
            share = 1 - before / self.zoom
            self.pan((self.centre[0] - about[0]) * share, (self.centre[1] - about[1]) * share)
