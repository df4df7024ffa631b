"""Recognises pictures unlike those that a model learned from."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

_SHRINKAGE = 0.05
_MARGIN = 1.5  # times the distance that 19 in 20 validation pictures keep within
_GREY_MARGIN = 1.25  # for fine textures: other grey scans lie close, and no video codec blurs a slice
_MOST_DOUBT = 0.5  # more would turn clear frames into close calls, which a study lists as findings
_BLANK = 2  # levels of standard deviation


@dataclass(frozen=True)
class Familiarity:
    """A Mahalanobis distance on channel statistics, and whether grey and colour pictures were seen."""

    centre: np.ndarray
    whitening: np.ndarray
    limit: float
    grey: bool
    colour: bool
    usual: Annotated[float, Field(ge=0.01, le=1)] | None = None  # the strangeness at which doubt begins

    @classmethod
    def fit(
        cls, train: np.ndarray, validation: np.ndarray, in_colour: np.ndarray, fine: bool = False
    ) -> Self:
        covariance = np.cov(train, rowvar=False)
        spread = np.sqrt(covariance.diagonal() + _SHRINKAGE * covariance.diagonal().mean() + 1e-12)
        values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
        whitening = (vectors / np.sqrt(values.clip(0) + _SHRINKAGE) / spread[:, None]).astype(np.float32)
        centre = train.mean(axis=0)
        margin = _GREY_MARGIN if fine and not in_colour.any() else _MARGIN
        limit = margin * np.quantile(_distances(validation, centre, whitening), 0.95)
        return cls(
            centre,
            whitening,
            float(limit),
            grey=not in_colour.all(),
            colour=bool(in_colour.any()),
            usual=1 / margin,
        )

    def declines(self, pictures: np.ndarray, texture: np.ndarray) -> np.ndarray:
        seen_kind = np.where(in_colour(pictures), self.colour, self.grey)
        blank = pictures[:, ::4, ::4].std(axis=(1, 2)).max(axis=1) < _BLANK
        return ~seen_kind | blank | ~(self.strangeness(texture) <= 1)

    def doubted(self, probabilities: np.ndarray, texture: np.ndarray) -> np.ndarray:
        """Drawn towards even odds for a picture stranger than those on which they were calibrated.

        Another device's frames lie just there: too near to decline, and wrong as often as a guess.
        """
        return probabilities + self.doubt(texture)[:, None] * (1 / probabilities.shape[1] - probabilities)

    def doubt(self, texture: np.ndarray) -> np.ndarray:
        if self.usual is None:
            return np.zeros(len(texture), np.float32)
        beyond = np.nan_to_num(self.strangeness(texture) / self.usual - 1, nan=np.inf)
        return (beyond / (_MARGIN - 1)).clip(0, _MOST_DOUBT)

    def strangeness(self, texture: np.ndarray) -> np.ndarray:
        """1 at the limit."""
        return _distances(texture, self.centre, self.whitening) / max(self.limit, 1e-12)


def in_colour(pictures: np.ndarray) -> np.ndarray:
    sample = pictures[:, 4::8, 4::8]
    return np.array([(picture != picture[..., :1]).any() for picture in sample], bool)


def _distances(texture: np.ndarray, centre: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    # einsum, as waking the BLAS threads for so little would hold up torch's.
    return np.linalg.norm(np.einsum("ij,jk->ik", texture - centre, whitening), axis=1)
