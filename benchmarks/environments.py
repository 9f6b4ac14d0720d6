"""`check` on large environments, beside importing their packages."""

import subprocess
import sys
import time
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import CHECK, Table, in_turns, timed

ML = """numpy scipy pandas scikit-learn pyarrow matplotlib tensorflow-cpu jax transformers
onnxruntime opencv-python-headless xgboost lightgbm numba ortools polars ujson"""
ML_IMPORTS = """import torch, tensorflow, jax, transformers, onnxruntime, cv2, xgboost, lightgbm, \
numba, polars, pandas, pyarrow, scipy.stats, sklearn.cluster, matplotlib.pyplot"""
CONDA = "python=3.12 pip numpy scipy pandas pyarrow gdal rasterio geopandas pyqt matplotlib h5py"
CONDA_IMPORTS = """import scipy.stats, pandas, pyarrow, osgeo.gdal, rasterio, geopandas, \
PyQt5.QtWidgets, matplotlib.pyplot, h5py"""


def machine_learning(table: Table, options: Namespace, scratch: Path) -> None:
    prefix = (options.environments or scratch) / "ml"
    if not prefix.exists():
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        _pip(prefix, "--no-compile", options.torch, *ML.split())
    _measure(table, options, prefix, ML_IMPORTS)


def conda(table: Table, options: Namespace, scratch: Path) -> None:
    prefix = (options.environments or scratch) / "conda"
    if not prefix.exists():
        create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", prefix]
        subprocess.run([*create, *CONDA.split()], check=True)
    _measure(table, options, prefix, CONDA_IMPORTS)


def _pip(prefix: Path, *words: object) -> None:
    subprocess.run(
        [prefix / "bin/python", "-m", "pip", "install", "-q", *map(str, words)], check=True
    )
    time.sleep(3)  # the findings for files this new are not kept


def _measure(table: Table, options: Namespace, prefix: Path, imports: str) -> None:
    quiet = ("env", "-u", "PYTHONDONTWRITEBYTECODE", "TF_CPP_MIN_LOG_LEVEL=3")
    importing = (*quiet, prefix / "bin/python", "-c", imports)
    _pip(prefix, "ujson==5.10.0")
    timed((*CHECK, prefix))
    timed(importing)  # this writes the .pyc files, which must not cost the cache anything
    commands = (importing, (*CHECK, prefix), (*CHECK, "--no-cache", prefix))
    imported, cached, cold = in_turns(options.rounds, *commands)
    _pip(prefix, "--upgrade", "ujson")
    upgraded = timed((*CHECK, prefix))
    table.time("importing its main packages", imported)
    table.time("check --no-cache", cold)
    table.time("check", cached)
    table.time("check, after upgrading ujson", upgraded)
    table.at_most("times importing", cold.seconds / imported.seconds, 0.7)
    table.at_most("MB", cold.megabytes, 500)
    table.at_most("times importing, cached", cached.seconds / imported.seconds, 0.2)
    table.at_most("times the cold time, after the upgrade", upgraded.seconds / cold.seconds, 0.33)
