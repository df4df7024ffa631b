"""Keeps patients' ids, file names and paths out of free text that may be published."""

import re

from medtl_gui.experiments.result_data import Results

_WORD = re.compile(r"[^\s,;:()\[\]\"'“”\u2018’]+")
_PATH = re.compile(r"(?<![\w)%])(?:[A-Za-z]:[\\/]|~?/|\\\\)[^\s,;)]+")
_FILE = re.compile(
    r".\.(jpe?g|png|tiff?|bmp|dcm|nii|gz|mp4|avi|csv|tsv|xlsx|pth?|safetensors|onnx|medtl)$", re.I
)
_COUNT = re.compile(r"0|[1-9]\d{0,3}")  # patient 7 cannot be told from "7 images", and identifies nobody


def publishable(text: str, results: Results) -> str:
    images = results.images
    private = {*images.patients, *images.files} - {"", *results.classes}
    for path in (str(images.folder), results.recipe.get("labels"), results.recipe.get("weights")):
        if path and re.search(r"[\\/]", path):
            text = text.replace(path, "/path")
    for name in private:
        if name in text and not _WORD.fullmatch(name):
            text = text.replace(name, "[withheld]")

    def withhold(match: re.Match[str]) -> str:
        word = match[0].rstrip(".")
        hidden = _FILE.search(word) or (word in private and len(word) > 1 and not _COUNT.fullmatch(word))
        return "[withheld]" + match[0][len(word) :] if hidden else match[0]

    return _WORD.sub(withhold, _PATH.sub("[withheld]", text))
