"""Tell what kind of model a file holds from its content, whatever it is called."""

import bz2
import lzma
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from rulelens.errors import InputError

SKOPS, PICKLE = "skops", "pickle"

_HEAD = 2**20  # bytes, which hold the first block of a bzip2 stream
_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"  # An editor may have added a byte order mark.
_PICKLE_START = rb"\x80[\x02-\x05]|c[\w.]+\n[\w.]+\n[pq]"  # the protocol's number or, before there was one, a class
_STARTS = {
    PICKLE: _PICKLE_START + rb"|\x04\x22\x4d\x18|ZF0x",  # also joblib's LZ4, and its old compressed files
    "LightGBM": _TEXT_START + rb"tree\s+version=",
    "XGBoost": rb"\{[LlIiU].{1,8}learner|" + _TEXT_START + rb'\{.*"learner"\s*:',
    "CatBoost": rb"CBM1|" + _TEXT_START + rb'\{.*"(?:features_info|ctr_data|oblivious_trees)"\s*:',
    "ONNX": rb"\x08[\x01-\x7f][\x12\x1a\x22\x28\x32\x3a\x42]",  # the format's version, then another of a model's fields
}
# Files that people take for models, and what to tell them.
_LOOKALIKES = {
    rb"\Z": "is empty",
    rb"version https://git-lfs": "is a Git LFS pointer; fetch the model with `git lfs pull`",
    rb"binf|.{0,200}\x00gb(tree|linear)": (
        "is in XGBoost's old binary format; load it in XGBoost 3.0 or earlier, and save it as JSON"
    ),
    _TEXT_START + rb'(booster\[0\]|\[\s*\{\s*"nodeid"|\{.*"tree_info"\s*:)': (
        "is a dump of a model, which cannot be loaded; write it with save_model"
    ),
}


def kind_of_model(path: Path) -> str:
    """SKOPS, PICKLE, or the name of the library whose own file it is."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    for kind, start in _STARTS.items():
        if re.match(start, head, re.DOTALL):
            return kind
    if re.match(_PICKLE_START, _unpacked(head)):
        return PICKLE
    if _is_skops(path):
        return SKOPS
    for start, cause in _LOOKALIKES.items():
        if re.match(start, head, re.DOTALL):
            raise InputError(f"the model file {path} {cause}")
    raise InputError(f"{path} is not a whole model file of skops, joblib, pickle, LightGBM, XGBoost, CatBoost or ONNX")


def _unpacked(head: bytes) -> bytes:
    """The start of the content, if it is compressed in one of joblib's ways."""
    zlib_or_gzip = zlib.decompressobj(32 + zlib.MAX_WBITS)  # With 32, zlib takes either header.
    for decompressor in (zlib_or_gzip, bz2.BZ2Decompressor(), lzma.LZMADecompressor()):
        with suppress(zlib.error, OSError, lzma.LZMAError):
            return decompressor.decompress(head, _HEAD)
    return b""


def _is_skops(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "schema.json" in archive.namelist()
    return False
