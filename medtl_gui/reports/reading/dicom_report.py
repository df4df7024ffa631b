"""A reading as a DICOM Structured Report, on the template for measurement reports (TID 1500)."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from highdicom import coding_schemes, sr
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from medtl_gui import RESEARCH_USE, __version__
from medtl_gui.base.progress import Progress
from medtl_gui.reports.reading.dicom_source import Reference, line, paragraph, reference
from medtl_gui.reports.reading.handover import Handover, Remark, model_words
from medtl_gui.studies.wording import ORDERS_THE_READING

_SCHEME = "99MEDTL"  # a model's classes are its trainer's words, which no standard scheme is known to match
_PROCEDURE = sr.CodedConcept("363679005", "SCT", "Imaging procedure")
_EVALUATIONS = sr.CodedConcept("C0034375", "UMLS", "Qualitative Evaluations")


def structured_report(
    handover: Handover,
    study: Dataset,
    captures: Mapping[int, Reference],
    notes: Sequence[str],
    about: Mapping[str, Any],
    progress: Progress,
) -> Dataset:
    """Only what stands gets a group and a code, so that no program can take a rejected suggestion for one."""
    evidence = [each.instance for each in captures.values()]
    groups = []
    # The template needs a group, so without findings one holds the image on show.
    findings: Sequence[Remark | None] = handover.findings or [None]
    for finding in findings:
        progress.check()
        index = finding.frame if finding else handover.frame
        cited = reference(handover.scan, index, study)
        evidence += [cited.instance] if cited else []
        groups.append(_group(handover, finding, cited, captures.get(index)))
    model = handover.model
    observer = sr.DeviceObserverIdentifyingAttributes(
        uid.generate_uid(entropy_srcs=["MedTL", model.identity]),
        name=line(model.name) or "Model",
        manufacturer_name="MedTL",
        serial_number=model.identity or None,
    )
    context = sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, observer))
    root = sr.MeasurementReport(context, _PROCEDURE, groups)
    summary = sr.ContainerContentItem(_EVALUATIONS, relationship_type="CONTAINS")
    texts = [_text(name, words) for name, words in _summary(handover, notes) if words.strip()]
    summary.ContentSequence = sr.ContentSequence(texts)
    root[0].ContentSequence.append(summary)
    scheme = coding_schemes.CodingSchemeIdentificationItem(_SCHEME, "MedTL's own terms and a model's classes")
    report = sr.ComprehensiveSR(
        evidence,
        root[0],
        is_complete=bool(handover.scores.scored.all()),
        series_description="MedTL report (research use only)",
        coding_schemes=[scheme],
        **about,
    )
    del report.ContributingEquipmentSequence  # highdicom would name the captures' maker as the scanner
    return report


def _group(
    handover: Handover, finding: Remark | None, cited: Reference | None, capture: Reference | None
) -> sr.MeasurementsAndQualitativeEvaluations:
    measurements, evaluations, texts = [], [], [("Place", finding.where if finding else "")]
    if finding:
        evaluations = [sr.QualitativeEvaluation(_term("Reader's decision"), _term(finding.decision))]
        texts += [("Model's suggestion", finding.suggestion), ("Reader's note", finding.note)]
        if finding.probability is not None and finding.label == finding.suggested:
            algorithm = sr.AlgorithmIdentification(
                line(handover.model.name) or "Model", handover.model.identity or __version__
            )
            chance = round(finding.probability, 4)
            measurements = [
                sr.Measurement(codes.DCM.Probability, chance, codes.UCUM.NoUnits, algorithm_id=algorithm)
            ]
    name = f"Finding {finding.number}" if finding else "Key image (not a finding)"
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid.generate_uid(prefix=None), name),
        finding_type=_term(finding.label) if finding else None,
        measurements=measurements or None,
        qualitative_evaluations=evaluations or None,
        source_images=[sr.SourceImageForMeasurementGroup(*_cited(cited))] if cited else None,
    )
    items = group[0].ContentSequence
    items.extend(_text(name, words) for name, words in texts if words.strip())
    if capture:
        items.append(
            sr.ImageContentItem(codes.DCM.IllustrationOfROI, *_cited(capture), relationship_type="CONTAINS")
        )
    return group


def _summary(handover: Handover, notes: Sequence[str]) -> list[tuple[str, str]]:
    return [
        ("Intended use", f"{RESEARCH_USE} {ORDERS_THE_READING * (len(handover.scores) > 1)}".strip()),
        ("Model", model_words(handover.model)),
        ("Model's question", handover.model.question),
        ("Summary", f"{handover.headline} {handover.more}".strip()),
        ("Coverage", handover.coverage),
        *(("Caution", each) for each in (*handover.cautions, *notes)),
        *(
            ("Not a finding", f"{each.where}: {each.decision}.{f' Note: {each.note}' * bool(each.note)}")
            for each in handover.others
        ),
    ]


def _cited(cited: Reference) -> tuple[str, str, list[int] | None]:
    return cited.instance.SOPClassUID, cited.instance.SOPInstanceUID, cited.frames


def _term(words: str) -> sr.CodedConcept:
    """The same words always get the same code."""
    value = hashlib.sha256(words.encode(errors="replace")).hexdigest()[:12].upper()
    return sr.CodedConcept(value, _SCHEME, line(words) or value)


def _text(name: str, words: str) -> sr.TextContentItem:
    return sr.TextContentItem(_term(name), paragraph(words), "CONTAINS")
