"""The arguments that name a labelled set, which several commands share."""

import argparse
from pathlib import Path
from typing import Any

from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.cohort import AuditedCohort
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.cohorts.reading import read_cohort
from medtl_gui.experiments.recipe_files import parse_changes


def add_cohort_arguments(parser: argparse.ArgumentParser, keys: str = "") -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder of labelled images")
    parser.add_argument("--labels", default="", metavar="SHEET", help="a CSV, TSV or XLSX sheet of labels")
    keys = keys or ", ".join(CohortOptions.model_fields)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=keys)


def changes_of(arguments: argparse.Namespace) -> dict[str, Any]:
    return parse_changes(arguments.set) | ({"labels": arguments.labels} if arguments.labels else {})


def audited_aloud(data: Path, options: CohortOptions, progress: Progress) -> AuditedCohort:
    cohort = audit_cohort(read_cohort(data, options, progress), progress)
    for finding in cohort.findings:
        progress.note(f"Audit: {finding.message} {finding.action}")
    return cohort
