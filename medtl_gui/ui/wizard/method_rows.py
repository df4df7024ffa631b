"""The method page's wording."""

from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.classifiers import TITLES
from medtl_gui.ui.wizard.recipe_form import Row

METHODS = {
    "standard": ("Standard", "The best place to start. Retrains a light, modern network in a few minutes."),
    "quick": ("Quick", "A first answer in about a minute, from a network that is left as it is."),
    "wang-2019": (
        "Wang 2019 (brain MRI)",
        "AlexNet with 302-fold augmentation. Compares five transfer settings over repeated runs.",
    ),
    "nayyar-2021": (
        "Nayyar 2021 (capsule endoscopy)",
        "Enhancement, AlexNet features, genetic selection and ten classifiers.",
    ),
}
_SETTINGS = {
    "E": "E: the last layer",
    "D": "D: the last two layers",
    "C": "C: the last three layers",
    "B": "B: the last four layers",
    "A": "A: the last five layers",
    "ABCDE": "Compare A to E",
    "ABC": "Compare A to C",
}
_CLASSIFIERS = {"softmax": "The network’s own last layer", **TITLES}
_AUTOMATIC = "Automatic"

SECTIONS = {
    "Model": [
        Row("backbone", "Network", {key: backbone.title for key, backbone in BACKBONES.items()}),
        Row("setting", "Layers to replace", _SETTINGS),
        Row(
            "enhancement",
            "Enhancement",
            {"none": "None", "bottom-hat": "Bottom-hat", "dehazed": "Dehazed", "ycbcr": "YCbCr"},
        ),
        Row("weights", "Weights file", unset="The published weights"),
    ],
    "Model card": [
        Row("question", "Question it answers", unset="Optional; shown beside every answer", words=True),
        Row("applies_to", "Images it applies to", unset="Such as: axial T1 brain MRI", words=True),
        Row("credit", "Data credit and terms", unset="Whose images, and on what terms", words=True, lines=2),
        Row(
            "weaknesses",
            "Known weaknesses",
            unset="One on each line. Those that the audit and the test find are added.",
            words=True,
            lines=3,
        ),
        Row("chosen_slices_only", "Every class is a finding: answer only for a chosen slice", switch=True),
    ],
    "Testing": [
        Row(
            "protocol", "Protocol", {"hold-out": "Set a test part aside", "k-fold": "Cross-validate (k-fold)"}
        ),
        Row("split", "Split", {"patient": "By patient", "image": "By image (flatters the results)"}),
        Row("runs", "Repeated runs"),
        Row("folds", "Folds"),
        Row("test_share", "Share for the test"),
        Row("validation_share", "Share of the rest for validation"),
        Row("positive_class", "Positive class", {"": _AUTOMATIC}),
        Row("class_weighting", "Let every class count equally", switch=True),
        Row("seed", "Seed"),
    ],
    "Learning": [
        Row("epochs", "Epochs", unset=_AUTOMATIC),
        Row("patience", "Stop after epochs without gain", unset="Never"),
        Row("batch_size", "Batch size"),
        Row("optimiser", "Optimiser", {"adamw": "AdamW", "sgd": "SGD with momentum"}),
        Row("schedule", "Schedule", {"one-cycle": "One cycle", "constant": "Constant"}),
        Row("learning_rate", "Learning rate", unset=_AUTOMATIC),
        Row("new_layer_factor", "Rate factor of replaced layers"),
        Row("weight_decay", "Weight decay"),
        Row("image_size", "Image size in pixels", unset=_AUTOMATIC),
    ],
    "Features": [
        Row("selection", "Feature selection", {"none": "None", "genetic": "Genetic search"}),
        Row("mean_threshold", "First keep only the stronger features", switch=True),
        Row("population", "Population"),
        Row("generations", "Generations"),
        Row("kurtosis_gate", "Then apply the kurtosis gate", switch=True),
        Row("classifier", "Classifier", _CLASSIFIERS),
        Row("compare_classifiers", "Compare all ten classifiers", switch=True),
    ],
}
