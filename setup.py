"""Ships the configs and tools inside the package, where OpenMMLab projects keep them. The rest is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    def run(self) -> None:
        super().run()
        for folder in ("configs", "tools"):
            shipped = Path(self.build_lib, "polypc_mmdet3d", ".mim", folder)
            shutil.copytree(folder, shipped, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy("model-index.yml", shipped.parent)


setup(cmdclass={"build_py": BuildWithConfigs})
