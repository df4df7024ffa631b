"""What is wrong with a cohort, and what is done about it, before anything is trained."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.wording import counted, listed
from medtl_gui.cohorts.appearance import read_appearances
from medtl_gui.cohorts.cohort import AuditedCohort, Cohort, Finding, Sample
from medtl_gui.cohorts.fingerprints import already_seen
from medtl_gui.cohorts.grouping import group_images, numbered, sets_of
from medtl_gui.cohorts.shortcuts import find_shortcuts

_IMBALANCE = 2  # the largest class over the smallest
_FEW_PATIENTS = 10
_MOST_OWNERS = 3  # a picture that more patients than this have among their own is a logo or a title card


def audit_cohort(cohort: Cohort, progress: Progress) -> AuditedCohort:
    appearances, failures = read_appearances(cohort.samples, progress)
    usable, findings = _usable(cohort.samples, appearances, failures)
    samples = tuple(cohort.samples[row] for row in usable)
    appearances = appearances[usable]
    groups = duplicate_groups = np.zeros(0, int)
    if samples:
        groups, duplicate_groups, grouping = group_images(samples, appearances, progress)
        findings += _across_parts(samples, groups) + find_shortcuts(samples, appearances, groups, progress)
        findings += _about_classes(cohort, samples, groups) + grouping + _in_several_classes(samples)
    elif len(failures) == len(cohort.samples):
        raise MedTLError(f"No image in {cohort.folder} can be read. {failures[0]}")
    return AuditedCohort(
        **{**vars(cohort), "samples": samples, "findings": (*cohort.findings, *findings)},
        groups=groups,
        duplicate_groups=duplicate_groups,
        fingerprints=appearances["fingerprint"].copy(),
        colour=bool(2 * appearances["shape"][:, 2].sum() > len(samples)),
    )


def without_seen(cohort: AuditedCohort, known: np.ndarray) -> AuditedCohort:
    """Leave out the images whose fingerprint is in `known`, and all others of their patients."""
    seen = already_seen(cohort.fingerprints, known)
    if not seen.any():
        return cohort
    left_out = np.isin(cohort.groups, cohort.groups[seen])
    if left_out.all():
        raise MedTLError(
            f"The model was trained on {seen.sum():,} of the images in {cohort.folder}, and no patient there "
            "is new to it. Test it on other patients."
        )
    rows = [*np.flatnonzero(seen), *np.flatnonzero(left_out & ~seen)]
    others = counted(len(rows) - int(seen.sum()), "other image")
    kin = "of the same patients" if cohort.patients_known else "that look alike"
    finding = Finding.about(
        (cohort.samples[row] for row in rows),
        "already-seen",
        f"The model was trained on {counted(int(seen.sum()), 'image')} of this set.",
        f"Left out, together with {others} {kin}." if len(rows) > seen.sum() else "Left out.",
    )
    kept = np.flatnonzero(~left_out)
    return replace(
        cohort,
        samples=tuple(cohort.samples[row] for row in kept),
        findings=(*cohort.findings, finding),
        groups=numbered(cohort.groups[kept]),
        duplicate_groups=numbered(cohort.duplicate_groups[kept]),
        fingerprints=cohort.fingerprints[kept],
    )


def _usable(
    samples: Sequence[Sample], appearances: np.ndarray, failures: dict[int, str]
) -> tuple[np.ndarray, list[Finding]]:
    """The rows fit to use, and findings about the rest and about exact duplicates."""
    usable = ~appearances["blank"]
    blank = np.flatnonzero(~usable).tolist()
    usable[list(failures)] = False
    rows = np.flatnonzero(usable)
    repeats = [rows[each].tolist() for each in sets_of(numbered(appearances["digest"][rows].tolist()))]
    disputed = [each for each in repeats if len({samples[row].label for row in each}) > 1]
    own = Counter(sample.patient for sample in samples)

    def is_common(each: list[int]) -> bool:
        owners = {samples[row].patient for row in each} - {""}
        return len(owners) > _MOST_OWNERS and any(own[patient] > 1 for patient in owners)

    common = list(filter(is_common, repeats))
    usable[[row for each in disputed + common for row in each]] = False

    findings = []

    def report(sets: list[list[int]], kind: str, message: str, action: str) -> None:
        if shown := [samples[row] for each in sets for row in each]:
            findings.append(Finding.about(shown, kind, message, action))

    causes = list(dict.fromkeys(failures.values()))
    message = " ".join([f"{counted(len(failures), 'image')} could not be read.", *causes[:3]])
    report([list(failures)], "unreadable", message, "Left out.")
    if failures:
        findings[0] = replace(findings[0], captions=tuple(failures.values()))
    report(
        [blank], "blank", f"Blank, with nothing to learn from: {counted(len(blank), 'image')}.", "Left out."
    )
    extra = sum(len(each) - 1 for each in repeats)
    report(
        repeats,
        "duplicates",
        f"Exact duplicates: {counted(extra, 'image')} with the very same pixels as another.",
        "Where their labels agree they are kept, on the same side of every split.",
    )
    report(
        disputed,
        "conflicting-labels",
        f"Exact duplicates have conflicting labels in {counted(len(disputed), 'set')}.",
        f"All {sum(map(len, disputed)):,} images are left out, as nothing says which label is right.",
    )
    report(
        common,
        "common-picture",
        f"Many patients share {counted(len(common), 'picture')}, such as a title card or a test image.",
        "Left out.",
    )
    return np.flatnonzero(usable), findings


def _across_parts(samples: Sequence[Sample], groups: np.ndarray) -> list[Finding]:
    if not any(sample.part for sample in samples):
        return []
    torn = [rows for rows in sets_of(groups) if len({samples[row].part or "train" for row in rows}) > 1]
    shown = [samples[row] for rows in torn for row in rows]
    patients = sorted({sample.patient for sample in shown} - {""})
    who = f"{counted(len(patients), 'patient')} ({listed(patients, 4)})" if patients else ""
    who = who or f"{counted(len(torn), 'set')} of copies or look-alikes"
    action = "The test part stays as it is; their images are left out of the earlier parts."
    message = f"On both sides of the ready-made split: {who}."
    return [Finding.about(shown, "split-leak", message, action)] if torn else []


def _in_several_classes(samples: Sequence[Sample]) -> list[Finding]:
    examples = {(sample.patient, sample.label): sample for sample in samples if sample.patient}
    labels = Counter(patient for patient, _ in examples)
    shown = [examples[key] for key in sorted(examples) if labels[key[0]] > 1]
    patients = dict.fromkeys(sample.patient for sample in shown)
    message = f"In more than one class: {counted(len(patients), 'patient')} ({listed(patients, 4)})."
    action = "Kept, each on one side of the split. If a patient can have only one label, check them."
    if 2 * len(patients) > len(labels):
        action += " If the numbering starts again in each class, give every patient an id of their own."
    return [Finding.about(shown, "several-labels", message, action)] if shown else []


def _about_classes(cohort: Cohort, samples: Sequence[Sample], groups: np.ndarray) -> list[Finding]:
    images = Counter(sample.label for sample in samples)
    members: dict[str, dict[int, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for sample, group in zip(samples, groups.tolist(), strict=True):
        members[sample.label][group].append(sample)
    unit = "patient" if cohort.patients_known else "distinct image"
    findings = []
    if lost := [name for name in cohort.classes if name not in images]:
        findings.append(Finding("lost-class", f"No usable image is left of {listed(lost)}.", "Not a class."))
    if len(images) == 1:
        message = f"There is only one class, {samples[0].label}."
        findings.append(Finding("one-class", message, "It can test a model, but training needs two or more."))
    (largest, most), (smallest, least) = images.most_common()[0], images.most_common()[-1]
    if most >= _IMBALANCE * least:
        message = f"The classes are imbalanced: {largest} has {most:,} images and {smallest} has {least:,}."
        action = "Classes are weighted in training by default. Go by balanced accuracy, not accuracy."
        findings.append(
            Finding.about((s for s in samples if s.label == smallest), "imbalance", message, action)
        )
    if few := [name for name in sorted(images) if len(members[name]) < _FEW_PATIENTS]:
        message = f"Too few {unit}s: {listed(f'{name} has {len(members[name])}' for name in few)}."
        action = (
            f"Training needs at least 3 in every class. Add {unit}s, or leave such a class out."
            if any(len(members[name]) < 3 for name in few)
            else "Kept, but figures for such a class will be uncertain."
        )
        shown = (each[len(each) // 2] for name in few for each in members[name].values())
        findings.append(Finding.about(shown, "few-patients", message, action))
    for name in sorted(images.keys() - few):
        commonest = max(members[name].values(), key=len)
        if cohort.patients_known and len(commonest) > images[name] / 3:
            message = f"One patient supplies {len(commonest):,} of the {images[name]:,} images of {name}."
            action = "Kept, on one side of the split. The class is less varied than its size suggests."
            findings.append(Finding.about(commonest, "dominant-patient", message, action))
    return findings
