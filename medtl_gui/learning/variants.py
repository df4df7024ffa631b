"""Draws the parameters of augmented pictures. `augmentation` applies them."""

import numpy as np

FIELDS = (
    *("flip", "degrees", "scale"),
    *("right", "down"),  # fractions of the side
    *("gamma", "gain"),
    "noise",  # a standard deviation on a 0..1 scale
    *("red", "blue", "saturation"),  # relative changes, which a grey picture ignores
    "blend",  # the share of the batch's previous picture, and of its label
)
VARIANT = np.dtype([(name, np.float32) for name in FIELDS])
PAPER_KINDS = ("noise", "scale", "shift", "rotation", "gamma")
PAPER_FOLD = (1 + 30 * len(PAPER_KINDS)) * 2
_PAPER_SHIFT = 40  # pixels
_SHARP_SHARE = 0.25
BLENDED_SHARE = 0.85  # of a schedule: it ends on pure pictures, as are those that the model will meet


def unchanged(count: int) -> np.ndarray:
    variants = np.zeros(count, VARIANT)
    variants["scale"] = variants["gamma"] = variants["gain"] = 1
    return variants


def paper_variants(numbers: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Variants by number: 0 is the picture, 30 of each kind follow, and 151 to 301 repeat that flipped."""
    variants = unchanged(len(numbers))
    variants["flip"], within = np.divmod(numbers, PAPER_FOLD // 2)
    kind, position = np.divmod(within - 1, 30)
    step = position - 15 + (position >= 15)  # -15 to 15, less the identity
    noise, scale, shift, rotation, gamma = (kind == number for number in range(len(PAPER_KINDS)))
    variants["noise"][noise] = 0.1
    variants["scale"][scale] = 1 + 0.02 * step[scale]
    for axis in ("right", "down"):
        variants[axis][shift] = random.integers(-_PAPER_SHIFT, _PAPER_SHIFT + 1, shift.sum()) / size
    variants["degrees"][rotation] = 2 * step[rotation]
    variants["gamma"][gamma] = 1 + 0.04 * step[gamma]
    return variants


def random_variants(kind: str, count: int, colour: bool, random: np.random.Generator) -> np.ndarray:
    variants = unchanged(count)
    if kind == "none":
        return variants
    variants["flip"] = random.integers(0, 2, count)
    limit = 180 if colour else 20  # a capsule frame has no up; a slice has
    variants["degrees"] = random.uniform(-limit, limit, count)
    if kind == "standard":
        variants["scale"] = random.uniform(0.9, 1.25, count)
        variants["right"], variants["down"] = random.uniform(-0.06, 0.06, (2, count))
        variants["gamma"] = np.exp(random.uniform(-0.3, 0.3, count))
        variants["gain"] = random.uniform(0.85, 1.15, count)
    if kind == "strong":
        variants["degrees"] = random.uniform(-180, 180, count)
        variants["scale"] = np.exp(random.uniform(-0.2, 0.15 if colour else 0.35, count))
        variants["right"], variants["down"] = random.uniform(-0.06, 0.06, (2, count))
        variants["gamma"] = np.exp(random.uniform(-0.45, 0.45, count))
        variants["gain"] = random.uniform(0.75, 1.25, count)
        variants["red"], variants["blue"], variants["saturation"] = random.uniform(-1, 1, (3, count)) * [
            [0.1],
            [0.15],
            [0.3],
        ]
    # Resampling blurs. A network that met only blurred pictures is thrown by sharp ones.
    sharp = random.random(count) < _SHARP_SHARE
    variants["degrees"][sharp] = 90 * random.integers(0, 4 if colour else 1, sharp.sum())
    variants["scale"][sharp], variants["right"][sharp], variants["down"][sharp] = 1, 0, 0
    return variants


def draw_blends(mixup: float, done: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Mixup (Zhang et al. 2018). `done` is how far into the schedule each picture comes."""
    shares = random.beta(mixup, mixup, len(done))
    return np.minimum(shares, 1 - shares) * (done < BLENDED_SHARE)


def epoch_length(kind: str, pictures: int, share: float) -> int:
    return pictures * (max(1, round(PAPER_FOLD * share)) if kind == "302-fold" else 1)


def draw_epoch(
    kind: str, rows: np.ndarray, share: float, size: int, colour: bool, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One epoch, shuffled: the row of each picture to show, and its variant."""
    if kind != "302-fold":
        return random.permutation(rows), random_variants(kind, len(rows), colour, random)
    each = epoch_length(kind, 1, share)
    numbers = random.permuted(np.tile(np.arange(PAPER_FOLD, dtype=np.int16), (len(rows), 1)), axis=1)
    order = random.permutation(len(rows) * each)
    return rows[order // each], paper_variants(numbers[:, :each].ravel()[order], size, random)


def examples_of(
    kind: str, size: int, colour: bool, random: np.random.Generator
) -> tuple[list[str], np.ndarray]:
    """Captions and variants for a preview: the original first; for the paper, each kind in both halves."""
    if kind != "302-fold":
        count = 0 if kind == "none" else 11
        variants = np.concatenate([unchanged(1), random_variants(kind, count, colour, random)])
        return ["Original", *(f"Variant {number + 1}" for number in range(count))], variants
    firsts = 1 + 30 * np.arange(len(PAPER_KINDS))
    low, high = (firsts + random.integers(start, start + 10, len(firsts)) for start in (0, 20))
    half = PAPER_FOLD // 2
    variants = paper_variants(np.array([0, *low, half, *(half + high)]), size, random)
    captions = []
    for name, (_, noise, scale, shift, rotation, gamma) in zip(
        ("Original", "Flipped"), variants.reshape(2, -1), strict=True
    ):
        captions += [
            name,
            f"Noise, variance {noise['noise'] ** 2:.2f}",
            f"Scale {scale['scale']:.2f}",
            f"Shift {shift['right'] * size:.0f}, {shift['down'] * size:.0f} px",
            f"Rotation {rotation['degrees']:.0f}°",
            f"Gamma {gamma['gamma']:.2f}",
        ]
    return captions, variants
