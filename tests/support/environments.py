"""Environments that really run, and what importing in them does."""

import subprocess
import sys
import venv
import zipfile
from pathlib import Path

from tests.inputs.places import VERSION
from tests.support.wheels import unpack


class RealEnvironment:
    def __init__(self, prefix, *wheels, installer="uv"):
        venv.create(prefix, symlinks=sys.platform != "win32")
        self.prefix = Path(prefix).absolute()
        self.site = self.prefix / f"lib/python{VERSION}/site-packages"
        self.install(*wheels, installer=installer)

    def __fspath__(self):
        return str(self.prefix)

    def install(self, *wheels, installer="uv"):
        """Over whatever is there, with sizes in RECORD."""
        for wheel in wheels:
            unpack(self.site, wheel)
            with zipfile.ZipFile(wheel) as archive:
                rows = [f"{m.filename},crc={m.CRC},{m.file_size}" for m in archive.infolist()]
                record = next(name for name in archive.namelist() if name.endswith("/RECORD"))
            rows = [row for row in rows if not row.startswith(record)]
            (self.site / record).write_text("\n".join([*rows, f"{record},,"]))
            (self.site / record).with_name("INSTALLER").write_text(installer)

    def error_of(self, code):
        """The last line of its failure, or None."""
        command = [self.prefix / "bin/python", "-IBc", code]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stderr.splitlines()[-1] if done.returncode else None


def commands(finding):
    return [remedy.command for remedy in finding.remedies if remedy.command]
