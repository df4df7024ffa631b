"""`medtl inspect`: the audit, as a report to read or as JSON."""

import argparse
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.cli.terminal import terminal_progress
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.cohort import AuditedCohort, Cohort
from medtl_gui.cohorts.options import CohortOptions, cohort_options
from medtl_gui.cohorts.reading import read_cohort
from medtl_gui.cohorts.wording import PATIENT_SOURCES, counted, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder of labelled images")
    parser.add_argument("--labels", default="", metavar="SHEET", help="a CSV, TSV or XLSX sheet of labels")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help=", ".join(CohortOptions.model_fields)
    )
    parser.add_argument("--json", action="store_true", help="print JSON, which lists every file concerned")


def run(arguments: argparse.Namespace) -> None:
    options = _options(arguments.labels, arguments.set)
    with terminal_progress() as progress:
        cohort = read_cohort(arguments.data, options, progress)
        audited = audit_cohort(cohort, progress)
    unreadable = {
        image
        for f in audited.findings
        if f.kind == "unreadable"
        for image in zip(f.files, f.frames, strict=True)
    }
    readable = replace(
        cohort, samples=tuple(s for s in cohort.samples if (s.file, s.frame) not in unreadable)
    )
    print(_as_json(readable, audited) if arguments.json else _as_report(readable, audited))


def _options(labels: str, settings: list[str]) -> CohortOptions:
    values = {"labels": labels}
    for setting in settings:
        key, equals, value = map(str.strip, setting.partition("="))
        if not equals or key not in CohortOptions.model_fields:
            keys = listed(CohortOptions.model_fields, most=20)
            raise MedTLError(f'"{setting}" is not KEY=VALUE with a known key. The keys are {keys}.')
        values[key] = value
    return cohort_options(values)


def _as_json(cohort: Cohort, audited: AuditedCohort) -> str:
    problems = [
        {"kind": f.kind, "message": f.message, "action": f.action, "files": list(dict.fromkeys(f.files))}
        for f in audited.findings
    ]
    content = {
        "classes": cohort.class_counts,
        "patients": cohort.patient_count,
        "usable": audited.class_counts,
    }
    return json.dumps({**content, "problems": problems}, indent=1)


def _as_report(cohort: Cohort, audited: AuditedCohort) -> str:
    patients = Counter(label for label, patient in {(s.label, s.patient) for s in cohort.samples} if patient)
    usable = audited.class_counts
    width = max(map(len, ["Class", *cohort.classes]))
    lines = [f"{cohort.folder}: {cohort.summary}", f"Patient ids: {PATIENT_SOURCES[cohort.patient_source]}"]
    lines += ["", f"{'Class':{width}}    Images    Usable  Patients"]
    for name, count in cohort.class_counts.items():
        lines.append(f"{name:{width}}{count:10,}{usable.get(name, 0):10,}{patients[name] or '-':>10}")
    lines += ["", f"{counted(len(audited.findings), 'finding')}."]
    for finding in audited.findings:
        lines += ["", f"* {finding.message}", f"  {finding.action}"]
        if finding.files:
            lines.append(f"  Files: {listed(dict.fromkeys(finding.files), 4)}")
    return "\n".join(lines)
