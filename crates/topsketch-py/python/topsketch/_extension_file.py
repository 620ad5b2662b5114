"""Makes a library a file that DuckDB loads. scripts/build-extension runs this module alone."""

import shutil
from pathlib import Path

# DuckDB finds the entry point by this name.
NAME = "topsketch.duckdb_extension"

_FORMAT = "4"
_API_VERSION = "v1.5.6"
_FIELD_BYTES = 32
_SIGNATURE_BYTES = 256


def write(library: Path, folder: Path, platform: str, version: str) -> Path:
    """Copies `library` into `folder`, and adds the footer of an extension with no signature."""
    path = folder / NAME
    # Writing over a file that a process has loaded would crash that process.
    path.unlink(missing_ok=True)
    shutil.copyfile(library, path)
    fields = ["", "", "", "C_STRUCT", version, _API_VERSION, platform, _FORMAT]
    with path.open("ab") as file:
        file.writelines(field.encode().ljust(_FIELD_BYTES, b"\0") for field in fields)
        file.write(bytes(_SIGNATURE_BYTES))
    return path
