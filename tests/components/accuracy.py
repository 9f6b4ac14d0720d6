"""Measure `licenses` against a model-labelled answer key.

    python -m tests.components.accuracy [--show] [--labels labels.toml]

labels_held_out.toml, the default, is for measuring: write no signature from its wheels.
labels.toml has the wheels that the catalogue was written from.

A library counts once a wheel, however many components name it. Uncertain libraries count neither
way, nor do Rust crates and Go modules, unless the key names them. It downloads 30 wheels.
"""

import argparse
import re
import tomllib
from pathlib import Path

import symscope
from tests.support.wheels import published

HERE = Path(__file__).parent
OUTCOMES = ("right", "false", "missed", "uncertain")
OUT_OF_SCOPE = ("pkg:cargo/", "pkg:golang/")


def normal(name):
    return re.sub(r"[\W_]", "", name.lower()).removeprefix("lib")


def spellings(*labels):
    return {normal(name) for label in labels for name in label.split("|")}


def reported(wheel, labels):
    """The names of a wheel's components, by their normal form."""
    return {
        normal(component.name): component.name
        for component in symscope.licenses(wheel).components
        if not (component.purl or "").startswith(OUT_OF_SCOPE)
        or normal(component.name) in spellings(*labels["embedded"])
    }


def judge(names, labels):
    """Sort one wheel's libraries by outcome."""
    outcomes = {outcome: [] for outcome in OUTCOMES}
    for label in labels["embedded"]:
        name = label.partition("|")[0]
        outcomes["right" if spellings(label) & names.keys() else "missed"].append(name)
    embedded, uncertain = spellings(*labels["embedded"]), spellings(*labels["uncertain"])
    for key, name in names.items():
        if key not in embedded:
            outcomes["uncertain" if key in uncertain else "false"].append(name)
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print right and uncertain ones too")
    parser.add_argument("--labels", default="labels_held_out.toml", help="a key in this folder")
    options = parser.parse_args()
    totals = dict.fromkeys(OUTCOMES, 0)
    for labels in tomllib.loads((HERE / options.labels).read_text()).values():
        requirement, platform = labels["requirement"], labels["platform"]
        outcomes = judge(reported(published(requirement, platform), labels), labels)
        found = f"{len(outcomes['right'])} of {len(labels['embedded'])} found"
        print(f"{requirement}, {platform}: {found}", flush=True)
        for outcome, names in outcomes.items():
            totals[outcome] += len(names)
            if names and (options.show or outcome in ("false", "missed")):
                print(f"    {outcome}: {', '.join(names)}")
    right, false, missed, _ = totals.values()
    print(", ".join(f"{count} {outcome}" for outcome, count in totals.items()))
    precision, recall = right / (right + false), right / (right + missed)
    print(f"precision {precision:.1%}, recall {recall:.1%} (model-labelled)")


if __name__ == "__main__":
    main()
