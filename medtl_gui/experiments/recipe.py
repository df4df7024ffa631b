"""The frozen, validated description of one experiment."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from medtl_gui.cohorts.options import CohortOptions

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
    """docs/recipes.md explains every key."""

    name: str = "standard"
    question: str = Field("", max_length=300)
    scale: Literal["full", "reduced"] = "full"

    backbone: str = "mobilenetv3"
    weights: str = ""
    setting: str = Field("E", pattern="^[A-E]{1,5}$")  # several letters: compared on validation
    image_size: int = Field(224, ge=64, le=1024)
    enhancement: Literal["none", "bottom-hat", "dehazed", "ycbcr"] = "none"

    epochs: int = Field(5, ge=0, le=1000)  # 0: the network stays frozen
    patience: int = Field(0, ge=0)  # epochs without improvement before stopping; 0: never stop early
    batch_size: int = Field(32, ge=2, le=4096)
    optimiser: Literal["adamw", "sgd"] = "adamw"
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    learning_rate: float = Field(0, ge=0, le=1)  # 0: the one that suits the backbone
    new_layer_factor: float = Field(1, gt=0, le=1000)
    rate_factors: dict[str, Annotated[float, Field(ge=0, le=1000)]] = {}
    momentum: float = Field(0.9, ge=0, lt=1)
    weight_decay: Probability = 0.05
    label_smoothing: float = Field(0.05, ge=0, lt=1)
    class_weighting: bool = True
    augmentation: Literal["none", "flips", "standard", "302-fold"] = "standard"
    augmentation_share: float = Field(1, gt=0, le=1)  # of the 302 variants, per epoch
    compare_augmentation: bool = False

    selection: Literal["none", "genetic"] = "none"
    mean_threshold: bool = True
    population: int = Field(20, ge=2, le=200)
    generations: int = Field(100, ge=1, le=10_000)
    selection_pressure: float = Field(7, ge=0, le=100)
    mutation_rate: Probability = 0.2
    mutation_share: Probability = 0.01
    kurtosis_gate: bool = True
    classifier: ClassifierName = "softmax"
    compare_classifiers: bool = False
    classifier_folds: int = Field(10, ge=2, le=50)

    protocol: Literal["hold-out", "k-fold"] = "hold-out"
    runs: int = Field(1, ge=1, le=100)  # hold-out: one test part, a fresh validation part per run
    folds: int = Field(5, ge=2, le=50)
    split: Literal["patient", "image"] = "patient"
    test_share: Share = 0.2
    validation_share: Share = 0.15  # of what the test part leaves
    positive_class: str = ""
    seed: int = Field(0, ge=0, lt=2**31)

    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @field_validator("setting", mode="before")
    @classmethod
    def _letters(cls, setting: object) -> object:
        return "".join(sorted(set(setting.upper()) - set(", "))) if isinstance(setting, str) else setting

    @model_validator(mode="after")
    def _stages_fit_together(self) -> Self:
        if self.classifier == "softmax":
            if self.epochs == 0:
                raise ValueError("a frozen network (epochs=0) needs a classifier, such as classifier=logistic")
            if self.selection != "none" or self.compare_classifiers:
                raise ValueError("feature selection needs a classifier, such as classifier=cubic-svm")
        return self
