"""What a model said about every frame of a study. Needs no torch."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

import numpy as np

from medtl_gui.models.answer import Answer


class State(IntEnum):
    WAITING = 0
    SCORED = 1
    UNREADABLE = 2


@dataclass(frozen=True, eq=False)
class Scores:
    """One row a frame. A frame that is not scored has probabilities of 0 and is predicted as -1."""

    study: str  # `store.study_key`
    model: str  # the model's identity
    model_name: str
    classes: tuple[str, ...]
    probabilities: np.ndarray  # float32 (frames, classes)
    predicted: np.ndarray  # int16; means nothing where `unfamiliar`
    unfamiliar: np.ndarray  # bool
    unusual: np.ndarray  # bool
    state: np.ndarray  # uint8, a State
    colours: np.ndarray  # uint8 (frames, 3), the mean in RGB
    seconds: np.ndarray | None  # into a video
    causes: dict[int, str] = field(default_factory=dict)  # of the unreadable frames; they name no file

    @classmethod
    def empty(
        cls,
        frames: int,
        classes: tuple[str, ...],
        seconds: np.ndarray | None = None,
        study: str = "",
        model: str = "",
        model_name: str = "",
    ) -> Self:
        return cls(
            study,
            model,
            model_name,
            classes,
            np.zeros((frames, len(classes)), np.float32),
            np.full(frames, -1, np.int16),
            np.zeros(frames, bool),
            np.zeros(frames, bool),
            np.full(frames, State.WAITING, np.uint8),
            np.zeros((frames, 3), np.uint8),
            seconds,
        )

    def __len__(self) -> int:
        return len(self.state)

    @property
    def scored(self) -> np.ndarray:
        return self.state == State.SCORED

    @property
    def unreadable(self) -> np.ndarray:
        return self.state == State.UNREADABLE

    @property
    def answered(self) -> np.ndarray:
        """Scored and not declined: the only frames that have a class."""
        return self.scored & ~self.unfamiliar

    @property
    def done(self) -> int:
        return int(np.count_nonzero(self.state))

    @property
    def complete(self) -> bool:
        return self.done == len(self)

    def answer(self, index: int) -> Answer | None:
        if self.state[index] != State.SCORED:
            return None
        return Answer(
            self.classes,
            self.probabilities[index],
            int(self.predicted[index]),
            bool(self.unfamiliar[index]),
            unusual=bool(self.unusual[index]),
        )

    def record(self, index: int, answer: Answer, colour: tuple[int, ...]) -> None:
        self.probabilities[index], self.predicted[index] = answer.probabilities, answer.predicted
        self.unfamiliar[index], self.unusual[index] = answer.unfamiliar, answer.unusual
        self.colours[index], self.state[index] = colour, State.SCORED
        self.causes.pop(index, None)

    def record_unreadable(self, index: int, cause: str) -> None:
        self.state[index], self.causes[index] = State.UNREADABLE, cause

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def copy(self) -> Self:
        copies: dict = {name: array.copy() for name, array in self.arrays().items()}
        return replace(self, causes=dict(self.causes), **copies)
