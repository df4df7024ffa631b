"""`medtl inspect`: the audit, as a report to read or as JSON."""

import argparse
import json
from collections import Counter
from dataclasses import replace

from medtl_gui.base.wording import counted, listed
from medtl_gui.cli.cohort_input import add_cohort_arguments, changes_of
from medtl_gui.cli.terminal import terminal_progress
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.cohort import AuditedCohort, Cohort
from medtl_gui.cohorts.options import PATIENT_SOURCES, CohortOptions
from medtl_gui.cohorts.reading import read_cohort


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cohort_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, which lists every file concerned")


def run(arguments: argparse.Namespace) -> None:
    options = CohortOptions.checked(changes_of(arguments))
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
