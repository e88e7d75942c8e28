from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py
from setuptools.command.egg_info import egg_info


def read_requirements(name: str) -> list[str]:
    lines = Path("requirements", f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [requirement for line in lines if (requirement := line.partition("#")[0].strip())]


class BuildForMim(build_py):
    """Ship the configs, their index and two scripts where OpenMMLab packages keep theirs."""

    def run(self) -> None:
        super().run()
        folder = Path(self.build_lib, "vote2cap_detr", ".mim")
        self.copy_tree("configs", str(folder / "configs"))
        self.mkpath(str(folder / "tools"))
        for name in ("model-index.yml", "tools/test.py", "tools/train.py"):
            self.copy_file(name, str(folder / name))


class InfoForMim(egg_info):
    """mim looks for that folder in the first package of this list, which setuptools sorts."""

    def run(self) -> None:
        super().run()
        Path(self.egg_info, "top_level.txt").write_text("vote2cap_detr\nvote2cap_cli\n")


setup(
    name="vote2cap-detr",
    version="0.1.0",
    description="Vote2Cap-DETR, end-to-end 3D dense captioning, for MMDetection3D",
    license="Apache-2.0",
    python_requires=">=3.14",
    package_dir={"": "projects"},
    packages=find_packages("projects"),
    package_data={"": ["web/*"]},
    install_requires=read_requirements("runtime") + read_requirements("toolbox"),
    extras_require={
        "e57": ["pye57>=0.4.19"],
        "draco": ["DracoPy>=2.2.0"],
        "dinov2": ["safetensors>=0.8.0"],
        "dev": read_requirements("dev"),
    },
    entry_points={"console_scripts": ["vote2cap = vote2cap_cli:main"]},
    cmdclass={"build_py": BuildForMim, "egg_info": InfoForMim},
)
