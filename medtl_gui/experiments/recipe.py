"""The frozen, validated description of one experiment."""

from dataclasses import fields
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.learning.catalogue import backbone_key

Settings = TypeVar("Settings")
Share = Annotated[float, Field(gt=0, lt=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
ClassifierName = Literal[
    "softmax",
    "logistic",
    "linear-svm",
    "quadratic-svm",
    "cubic-svm",
    "medium-gaussian-svm",
    "coarse-gaussian-svm",
    "fine-knn",
    "medium-knn",
    "weighted-knn",
    "cosine-knn",
    "bagged-trees",
]


class Recipe(CohortOptions):
    """docs/recipes.md explains every key. `planning` fills in those left unset that depend on the data."""

    name: str = "standard"
    question: str = Field(default="", max_length=300)
    applies_to: str = Field(default="", max_length=1000)
    credit: str = Field(default="", max_length=2000)
    weaknesses: str = Field(default="", max_length=2000)
    chosen_slices_only: bool = False  # every class is a finding, so a reader must point at the slice
    scale: Literal["full", "reduced"] = "full"
    effort: Literal["fixed", "low", "normal", "high"] = "fixed"

    backbone: str = "mobilenetv3"
    weights: str = ""
    setting: str = "E"  # several letters: compared on validation
    image_size: int = Field(default=224, ge=64, le=1024)
    enhancement: Literal["none", "bottom-hat", "dehazed", "ycbcr"] = "none"
    crop: bool = False

    epochs: int = Field(default=5, ge=0, le=1000)  # 0: the network stays frozen
    patience: int = Field(default=0, ge=0)  # epochs without improvement before stopping; 0: never stop early
    frozen_layers: int = Field(default=0, ge=0, le=1000)
    sampling: Literal["images", "patients"] = "images"
    batch_size: int = Field(default=32, ge=2, le=4096)
    optimiser: Literal["adamw", "sgd"] = "adamw"
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    new_layer_factor: float = Field(default=1, gt=0, le=1000)
    rate_factors: dict[str, Annotated[float, Field(ge=0, le=1000)]] = Field(default_factory=dict)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: Probability = 0.05
    label_smoothing: float = Field(default=0.05, ge=0, lt=1)
    class_weighting: bool = True
    augmentation: Literal["none", "flips", "standard", "strong", "302-fold"] = "standard"
    augmentation_share: float = Field(default=1, gt=0, le=1)  # of the 302 variants, per epoch
    mixup: float = Field(default=0, ge=0, le=10)  # the beta distribution's parameter; 0: no blending
    compare_augmentation: bool = False

    selection: Literal["none", "genetic"] = "none"
    mean_threshold: bool = True
    population: int = Field(default=20, ge=2, le=200)
    generations: int = Field(default=100, ge=1, le=10_000)
    selection_pressure: float = Field(default=7, ge=0, le=100)
    mutation_rate: Probability = 0.2
    mutation_share: Probability = 0.01
    kurtosis_gate: bool = True
    classifier: ClassifierName = "softmax"
    compare_classifiers: bool = False
    classifier_folds: int = Field(default=10, ge=2, le=50)

    protocol: Literal["hold-out", "k-fold"] = "hold-out"
    runs: int = Field(default=1, ge=1, le=100)  # hold-out: one test part, a fresh validation part per run
    folds: int = Field(default=5, ge=2, le=50)
    split: Literal["patient", "image"] = "patient"
    test_share: Share = 0.2
    validation_share: Share = 0.15  # of what the test part leaves
    positive_class: str = ""
    seed: int = Field(default=0, ge=0, lt=2**31)
    final_fit: bool = False  # once evaluated, train the saved model again on every patient

    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    scheduler: str = Field(default="", max_length=300)  # a Dask cluster; empty: this computer

    @field_validator("setting", mode="before")
    @classmethod
    def _letters(cls, setting: object) -> object:
        letters = set(str(setting).upper()) - set(", ")
        if not letters or not letters <= set("ABCDE"):
            raise ValueError("use one or more of the letters A to E")
        return "".join(sorted(letters))

    @field_validator("backbone")
    @classmethod
    def _known_backbone(cls, backbone: str) -> str:
        return backbone_key(backbone)

    @model_validator(mode="after")
    def _stages_fit_together(self) -> Self:
        if self.classifier == "softmax":
            if self.epochs == 0:
                raise ValueError(
                    "a frozen network (epochs=0) needs a classifier, such as classifier=logistic"
                )
            if self.selection != "none" or self.compare_classifiers:
                raise ValueError("feature selection needs a classifier, such as classifier=cubic-svm")
        if self.epochs == 0 and self.setting != "E":
            raise ValueError(
                "a frozen network (epochs=0) would keep its replaced layers random: "
                "use setting=E with complete weights, or train for some epochs"
            )
        if self.protocol == "k-fold" and len(self.setting) > 1:
            raise ValueError(
                "k-fold tests every patient, so none is left to choose a setting on: "
                "name one setting, or use protocol=hold-out"
            )
        return self

    def part(self, settings: type[Settings]) -> Settings:
        """A stage's own dataclass, filled from the keys of the same names."""
        return settings(**{field.name: getattr(self, field.name) for field in fields(settings)})  # type: ignore[arg-type]
