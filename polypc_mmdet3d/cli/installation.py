"""Faults of an installation, found without importing what they break."""

import sys
from importlib import metadata

from packaging.requirements import Requirement

from polypc_mmdet3d.errors import UserError

PIP = f"{sys.executable} -m pip"


def installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def check_opencv() -> None:
    """mmdet3d's dependencies install both OpenCV wheels over each other, and one of them needs a desktop's libGL."""
    try:
        import cv2  # noqa: F401
    except ImportError as error:
        version = installed("opencv-python-headless")
        raise UserError(
            f"OpenCV cannot be imported ({' '.join(str(error).split())}). Mend it with: "
            f"{PIP} install --force-reinstall --no-deps opencv-python-headless{f'=={version}' if version else ''}"
        ) from None


def mismatches() -> list[str]:
    """Each is a sentence that ends in its fix."""
    found = []
    for wanted in map(Requirement, metadata.requires("polypc_mmdet3d") or [] if installed("polypc_mmdet3d") else []):
        version = installed(wanted.name) or (installed("mmcv") if wanted.name == "mmcv-lite" else None)
        if not wanted.marker and not (version and wanted.specifier.contains(version, prereleases=True)):
            state = f"is at {version}" if version else "is missing"
            found.append(f"{wanted.name} {state}, and Poly-PC needs {wanted}. Run: {PIP} install '{wanted}'")
    if (full := installed("mmcv")) and (lite := installed("mmcv-lite")) and full != lite:
        found.append(f"mmcv {full} and mmcv-lite {lite} share their files. Build mmcv {lite}, or remove it.")
    try:
        check_opencv()
    except UserError as error:
        found.append(str(error))
    return found
