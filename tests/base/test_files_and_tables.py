import csv

import pytest

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import MOST_JSON_BYTES, atomic_path, check_format_version, read_json
from medtl_gui.base.progress import spoken_duration
from medtl_gui.base.tables import write_csv


def test_a_failed_write_keeps_the_old_file_and_leaves_no_scratch(tmp_path):
    target = tmp_path / "kept.txt"
    target.write_text("old")
    with pytest.raises(MedTLError, match=r"kept\.txt could not be written: No space"):  # noqa: SIM117
        with atomic_path(target) as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.txt", "old")]


def test_a_newer_format_asks_for_an_update(tmp_path):
    with pytest.raises(MedTLError, match="newer MedTL"):
        check_format_version(tmp_path, 2, 1)


def test_formulas_are_written_as_text_and_ordinary_labels_as_they_are(tmp_path):
    write_csv(tmp_path / "t.csv", ["=1+1", "@a", "-2+3"], [["+", "-1", "ER-"]])
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=1+1", "'@a", "'-2+3"], ["+", "-1", "ER-"]]


@pytest.mark.parametrize(
    ("seconds", "words"), [(1, "5 seconds"), (70, "1 minute"), (3600, "60 minutes"), (300_000, "3 days")]
)
def test_durations_in_words(seconds, words):
    assert spoken_duration(seconds) == words


def test_json_that_is_endlessly_nested_or_oversized_is_refused(tmp_path):
    (tmp_path / "a.json").write_text("[" * 100_000)
    with pytest.raises(MedTLError, match="not valid JSON"):
        read_json(tmp_path / "a.json")
    with (tmp_path / "a.json").open("wb") as file:
        file.truncate(MOST_JSON_BYTES + 1)
    with pytest.raises(MedTLError, match="the limit is 256 MB"):
        read_json(tmp_path / "a.json")
