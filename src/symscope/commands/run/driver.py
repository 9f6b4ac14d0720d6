"""What the child runs. It is sent as text to any Python from 3.7 on, and imports little."""

import faulthandler
import json
import runpy
import site
import sys
from importlib import import_module


def main() -> int:
    with open(sys.argv[1], encoding="utf-8") as stream:
        job = json.load(stream)
    faulthandler.enable()
    usual = [folder for folder in sys.path if folder]
    sys.path[:] = job["folders"] + usual
    for folder in job["folders"]:
        site.addsitedir(folder)
    failed = False
    with open(job["journal"], "w", encoding="utf-8", buffering=1) as journal:
        for module in job["imports"]:
            journal.write(json.dumps({"begins": module}) + "\n")
            try:
                import_module(module)
            except (Exception, SystemExit) as error:
                failed = True
                words = f"import {module}: {type(error).__name__}: {error}"
                journal.write(json.dumps({"error": words}) + "\n")
        for library in job["libraries"]:
            journal.write(json.dumps({"begins": library}) + "\n")
            import_module("ctypes").CDLL(library)
        if job["script"]:
            journal.write(json.dumps({"begins": job["script"]}) + "\n")
            sys.argv[:] = [job["script"]]
            sys.path.insert(0, job["script_folder"])
            runpy.run_path(job["script"], run_name="__main__")
        journal.write(json.dumps({"begins": "the interpreter's exit"}) + "\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
