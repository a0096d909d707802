"""Which GPU driver libraries a program and its children loaded, by the loader's own account.

With LD_DEBUG=files, glibc's loader writes the path of each library as it initialises it, whether
it was linked or opened with dlopen. Nothing is written between loads, so timings are not affected.
"""

import re
from pathlib import Path

DRIVER_LIBRARY = re.compile(r"calling init: (.*/(?:libcuda|libnvidia-ml)\.so[.\d]*)$", re.MULTILINE)


def recorded(command: list[str], folder: Path) -> list[str]:
    """The command, made to leave a record in the folder for each of its processes."""
    return ["env", "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={folder / 'process'}", *command]


def driver_libraries(folder: Path) -> set[Path]:
    """Every libcuda and libnvidia-ml in the folder's records, with links resolved."""
    return {
        Path(library).resolve()
        for record in folder.iterdir()
        for library in DRIVER_LIBRARY.findall(record.read_text(errors="replace"))
    }
