"""Compare `port`'s verdict with uv's on the real index.

python -m tests.commands.port.against_uv
"""

import subprocess
import sys

import symscope

PACKAGES = """numpy scipy pandas pillow cryptography lxml matplotlib scikit-learn pyarrow torch
onnxruntime grpcio psycopg2-binary h5py numba aiohttp fastapi transformers jupyterlab
opencv-python-headless""".split()
PLATFORMS = {
    "manylinux_2_39_riscv64": "riscv64-unknown-linux",
    "musllinux_1_2_aarch64": "aarch64-unknown-linux-musl",
    "win_arm64": "aarch64-pc-windows-msvc",
}
PYTHON = "3.13"


def uv_verdict(package, platform):
    """None if uv failed for another reason than the lack of a solution."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--only-binary", ":all:"]
    command += ["--python-platform", platform, "--python-version", PYTHON, "--no-config"]
    command += ["--python", sys.executable]
    done = subprocess.run(command, input=package, capture_output=True, text=True)
    return not done.returncode or (False if "No solution found" in done.stderr else None)


def main():
    agreed = differed = 0
    for platform, for_uv in PLATFORMS.items():
        for package in PACKAGES:
            theirs = uv_verdict(package, for_uv)
            report = symscope.port(package, platform=platform, python=PYTHON)
            ours = bool(report.installable)
            agreed += ours == theirs
            differed += theirs is not None and ours != theirs
            blockers = len(report.blockers)
            print(
                f"{platform} {package}: uv {theirs}, port {ours}, {blockers} blockers", flush=True
            )
    print(f"{agreed} agree, {differed} differ")
    return int(bool(differed))


if __name__ == "__main__":
    sys.exit(main())
