"""Generated link lines, given to a real linker and to the model.

    python -m tests.linker.judge ld ld.lld ld64 ld64.lld lld-link --count 500

Every object holds a marker, and every definition spells its object's number. So the real output
shows which members were taken and who supplied each name, whatever the linker's own maps say.
"""

import argparse
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import lief

import symscope
from symscope.linker.dialects.parse import parse
from symscope.linker.files import Files
from symscope.linker.link import Link
from symscope.linker.liveness import liveness
from tests.support import conda
from tests.support.builders import SYSTEM_STUB
from tests.support.tools import run, tool

NAMES = [f"sym{letter}" for letter in "abcdefghijklmnop"]
LINES_PER_POOL = 50
OBJECTS, ARCHIVES, SHARED = 26, 7, 3


class Outcome(NamedTuple):
    members: set
    suppliers: dict


class Elf:
    triple, lead, shared_name = "x86_64-linux-gnu", "", "libs{}.so"
    strengths = ("strong",) * 5 + ("weak", "weak", "common")
    references = ("strong",) * 6 + ("weak", "hidden")

    def __init__(self, linker):
        self.linker = tool(linker)

    def define(self, name, strength):
        if strength == "common":
            return None
        return f".{'weak' if strength == 'weak' else 'globl'} {name}\n.type {name},@object\n{name}:"

    def refer(self, name, kind):
        return {"weak": f".weak {name}\n", "hidden": f".hidden {name}\n"}.get(kind, "")

    def source(self, rng, number, is_shared):
        return _source(self, rng, number, is_shared)

    def make_shared(self, folder, number, source):
        # A version for each library, so that the output records who supplied an import.
        (folder / "versions").write_text(f"S{number} {{ global: *; }};")
        name = self.shared_name.format(number)
        run(self.linker, "-shared", "--version-script=versions", source, "-o", name, cwd=folder)

    def line(self, rng, inputs):
        words = []
        for name in inputs:
            if name.endswith(".a") and rng.random() < 0.08:
                words += ["--whole-archive", name, "--no-whole-archive"]
            elif name.endswith(".so") and rng.random() < 0.25:
                words += ["--as-needed", name, "--no-as-needed"]
            else:
                is_searched = name.startswith("lib") and rng.random() < 0.3
                words.append(f"-l{Path(name).stem[3:]}" if is_searched else name)
        if rng.random() < 0.3:
            start = rng.randrange(len(words))
            end = rng.randrange(start, len(words)) + 1
            words[start:end] = ["--start-group", *words[start:end], "--end-group"]
        forced = ["-u", rng.choice(NAMES)] * (rng.random() < 0.15)
        lenient = ["-z", "muldefs"] * (rng.random() < 0.8)
        return [self.linker, "-shared", "-o", "out", "-L.", *forced, *lenient, *words]

    def suppliers(self, path):
        binary = lief.ELF.parse(str(path))
        for symbol in binary.symtab_symbols:
            if symbol.name in NAMES and symbol.shndx:
                yield symbol.name, _spelt_at(binary, symbol.value)
        for symbol in binary.dynamic_symbols:
            version = symbol.symbol_version
            if not symbol.shndx and version and version.has_auxiliary_version:
                yield (
                    symbol.name,
                    self.shared_name.format(version.symbol_version_auxiliary.name[1:]),
                )


class MachO(Elf):
    triple, lead, shared_name = "arm64-apple-macos12", "_", "libs{}.dylib"
    # It has no option that allows duplicates, so most definitions are weak.
    strengths = ("strong", "weak", "weak", "weak", "weak", "common")
    references = ("strong",) * 6 + ("weak",)
    options = ("-arch", "arm64", "-platform_version", "macos", "12", "12", "-dylib")
    options += ("-undefined", "dynamic_lookup", "-no_fixup_chains")

    def define(self, name, strength):
        weak = f".weak_definition {name}\n" * (strength == "weak")
        return None if strength == "common" else f".globl {name}\n{weak}{name}:"

    def refer(self, name, kind):
        return f".weak_reference {name}\n" * (kind == "weak")

    def make_shared(self, folder, number, source):
        run(self.linker, *self.options, source, "-o", self.shared_name.format(number), cwd=folder)

    def line(self, rng, inputs):
        words = []
        for name in inputs:
            is_forced = name.endswith(".a") and inputs.count(name) == 1 and rng.random() < 0.08
            words += ["-force_load", name] if is_forced else [name]
        return [self.linker, *self.options, "-o", "out", *words]

    def suppliers(self, path):
        binary = lief.MachO.parse(str(path)).at(0)
        for symbol in binary.symbols:
            if symbol.name[1:] in NAMES and symbol.numberof_sections:
                yield symbol.name, _spelt_at(binary, symbol.value)
            elif symbol.name[1:] in NAMES and 0 < symbol.description >> 8 < 0xFE:
                libraries = [c.name for c in binary.libraries if c.name != "out"]
                yield symbol.name, libraries[(symbol.description >> 8) - 1]


class Apple(MachO):
    """Apple's classic linker, with objects that are divided into atoms for -dead_strip."""

    options = ("-arch", "arm64", "-platform_version", "macos", "12.0", "12.0", "-Z")
    strengths = ("strong",) * 3 + ("weak",) * 3 + ("common",) * 2

    def __init__(self, _):
        self.linker = conda.apple("ld")

    def source(self, rng, number, is_shared):
        names = [f"_{name}" for name in rng.sample(NAMES, rng.randint(2, 6) + 2 * is_shared)]
        split = rng.randint(1, 3) + 3 * is_shared
        marker = f'.data\n.no_dead_strip _o{number}\n_o{number}:\n.ascii "OBJ{number:02}..."'
        atoms, commons = [[marker]], {}
        for name in names[:split]:
            strength = rng.choice(self.strengths[:6] if is_shared else self.strengths)
            if strength == "common":
                commons[name] = f".comm {name},{8 * rng.randint(1, 4)},3"
                continue
            marks = ["", "", ".private_extern", ".private_extern", ".no_dead_strip"]
            marks += [".weak_def_can_be_hidden"] * (strength == "weak")
            mark = "" if is_shared else rng.choice(marks)
            section = ".text" if rng.random() < 0.2 else ".data"
            label = f"{f'{mark} {name}' if mark else ''}\n{self.define(name, strength)}"
            atoms.append([f'{section}\n.p2align 3\n{label}\n.ascii "DEF{number:02}..."'])
        for position, name in enumerate(names[split:]):
            atom = rng.choice(atoms[1:] * 3 + atoms[:1])
            if rng.random() < 0.3:  # by way of a local symbol
                atoms.append([f".data\n_local{position}:"])
                atom.append(self._reference(atom, f"_local{position}"))
                atom = atoms[-1]
            kind = "strong" if is_shared else rng.choice(self.references)
            atom.append(self.refer(name, kind) + self._reference(atom, name))
        lines = [".data\n.p2align 3", *(line for atom in atoms for line in atom), *commons.values()]
        return "\n".join([*lines, ".subsections_via_symbols\n"]), set(commons)

    @staticmethod
    def _reference(atom, name):
        if atom[0].startswith(".text"):
            return f"adrp x0, {name}@GOTPAGE\nldr x0, [x0, {name}@GOTPAGEOFF]"
        return f".quad {name}"

    def make_shared(self, folder, number, source):
        (folder / "libSystem.tbd").write_text(SYSTEM_STUB)
        options = [*self.options, "-dylib", "-undefined", "dynamic_lookup", "libSystem.tbd"]
        run(self.linker, *options, source, "-o", self.shared_name.format(number), cwd=folder)

    def line(self, rng, inputs):
        words = []
        for name in inputs:
            if name.endswith(".a") and inputs.count(name) == 1 and rng.random() < 0.08:
                words += ["-force_load", name]
            else:
                is_searched = name.startswith("lib") and rng.random() < 0.3
                words.append(f"-l{Path(name).stem[3:]}" if is_searched else name)
        options = [rng.choice(["-dylib", "-bundle"])]
        options += ["-dead_strip"] * (rng.random() < 0.5)
        options += ["-undefined", "dynamic_lookup"] * (rng.random() < 0.6)
        options += ["-u", f"_{rng.choice(NAMES)}"] * (rng.random() < 0.1)
        options += ["-unexported_symbol", "_sym[a-h]"] * (rng.random() < 0.3)
        return [self.linker, *self.options, *options, "-o", "out", "-L.", *words, "libSystem.tbd"]


class Coff(Elf):
    triple, shared_name = "x86_64-pc-windows-msvc", "libs{}.lib"
    strengths = ("strong",) * 5 + ("comdat", "comdat", "common")
    references = ("strong",)

    def define(self, name, strength):
        section = f'.section .data${name},"dw",discard,{name}' if strength == "comdat" else ".data"
        return None if strength == "common" else f"{section}\n.globl {name}\n{name}:"

    def make_shared(self, folder, number, source):
        exports = re.findall(
            r"sym\w", run(tool("llvm-nm"), "--defined-only", folder / source).stdout
        )
        (folder / "s.def").write_text("\n".join([f"LIBRARY s{number}.dll", "EXPORTS", *exports]))
        name = self.shared_name.format(number)
        run(self.linker, "/lib", "/def:s.def", "/machine:x64", f"/out:{name}", cwd=folder)

    def line(self, rng, inputs):
        inputs = list(dict.fromkeys(inputs))
        whole = [f"/wholearchive:{n}" for n in inputs if n.endswith(".a") and rng.random() < 0.08]
        forced = [f"/include:{rng.choice(NAMES)}"] * (rng.random() < 0.15)
        force = "/force" if rng.random() < 0.8 else "/force:unresolved"
        options = ["/dll", "/noentry", "/nodefaultlib", "/opt:noref", "/debug:symtab", force]
        return [self.linker, *options, "/out:out", *forced, *whole, *inputs]

    def suppliers(self, path):
        binary = lief.PE.parse(str(path))
        for library in binary.imports:
            for entry in library.entries:
                yield entry.name, self.shared_name.format(library.name[1])
        for symbol in binary.symbols:
            section = binary.sections[symbol.section_idx - 1] if symbol.section_idx > 0 else None
            # An import's thunk is in .text. With /force, an object's definition may stand instead.
            if symbol.name in NAMES and section and section.name != ".text":
                yield symbol.name, _spelt_at(binary, section.virtual_address + symbol.value)


FAMILIES = {"ld": Elf, "ld.lld": Elf, "ld64": Apple, "ld64.lld": MachO, "lld-link": Coff}


def _spelt_at(binary, address):
    """The object that a definition names, or "common" for zeroes."""
    found = re.match(rb"DEF(\d\d)", bytes(binary.get_content_from_virtual_address(address, 8)))
    return f"o{found[1].decode()}.o" if found else "common"


def _source(family, rng, number, is_shared):
    """Returns the assembly, and the names that it only declares tentatively."""
    names = rng.sample(NAMES, rng.randint(2, 5) + 2 * is_shared)
    split = rng.randint(1, 2) + 3 * is_shared
    lines, commons = [".data", f'.ascii "OBJ{number:02}..."'], set()
    for name in names[:split]:
        strength = rng.choice([s for s in family.strengths if not is_shared or s != "common"])
        if label := family.define(family.lead + name, strength):
            lines += [label, f'.ascii "DEF{number:02}..."', ".data"]
        else:
            alignment = 8 if type(family) is Elf else 3
            lines.append(f".comm {family.lead}{name},{8 * rng.randint(1, 4)},{alignment}")
            commons.add(family.lead + name)
    for name in names[split:]:
        kind = "strong" if is_shared else rng.choice(family.references)
        lines.append(f"{family.refer(family.lead + name, kind)}.quad {family.lead}{name}")
    return "\n".join([*lines, ""]), commons


class Pool:
    """Objects, archives and shared libraries that many lines draw on."""

    def __init__(self, family, folder, seed):
        self.family, self.folder, self.commons = family, folder, {}
        rng = random.Random(f"pool {seed}")
        objects = [f"o{number:02}.o" for number in range(OBJECTS + SHARED)]
        for number, name in enumerate(objects):
            source, self.commons[name] = family.source(rng, number, number >= OBJECTS)
            assemble = [tool("llvm-mc"), f"-triple={family.triple}", "-filetype=obj", "-o", name]
            run(*assemble, input=source, cwd=folder)
        self.objects, members = objects[:5], objects[5:OBJECTS]
        self.libraries = [f"liba{number}.a" for number in range(ARCHIVES)]
        for number, name in enumerate(self.libraries):
            form = "--format=darwin" if isinstance(family, MachO) else "--format=gnu"
            thin = "T" * (type(family) is Elf and number == 0)
            run(tool("llvm-ar"), form, f"rcs{thin}", name, *members[number::ARCHIVES], cwd=folder)
        for number in range(SHARED):
            family.make_shared(folder, number, objects[OBJECTS + number])
            self.libraries.append(family.shared_name.format(number))

    def line(self, seed):
        rng = random.Random(seed)
        inputs = rng.sample(self.objects, rng.randint(1, 2))
        libraries = rng.choices(self.libraries, k=rng.randint(2, 6))
        inputs += libraries
        if rng.random() < 0.5:
            rng.shuffle(inputs)
        return self.family.line(rng, inputs)

    def real(self, line):
        """None if the link fails."""
        output = self.folder / "out"
        output.unlink(missing_ok=True)
        if run(*line, cwd=self.folder, check=False).returncode:
            return None
        taken = {
            f"o{number.decode()}.o" for number in re.findall(rb"OBJ(\d\d)", output.read_bytes())
        }
        return Outcome(taken - set(self.objects), dict(self.family.suppliers(output)))

    def predicted(self, line):
        report = symscope.link(command=line, cwd=self.folder)
        suppliers = {}
        for name, supplier in report.links[0].suppliers.items():
            member = re.search(r"o\d\d\.o", supplier)
            holder = member[0] if member else Path(supplier.partition("(")[0]).name
            suppliers[name] = "common" if name in self.commons.get(holder, ()) else holder
        if "-dead_strip" in line:
            link = Link(parse(line, self.folder), Files())
            live, definitions = liveness(link), link.table.definitions
            kept = {n.decode() for n in live.names}
            kept |= {n.decode() for n, unit in definitions.items() if live.keeps(unit, n)}
            suppliers = {name: holder for name, holder in suppliers.items() if name in kept}
        members = {found[0] for m in report.members if (found := re.search(r"o\d\d\.o", m))}
        return report, Outcome(members, suppliers)


def disagreement(pool, line, tally):
    real = pool.real(line)
    report, predicted = pool.predicted(line)
    # An archive that stands too early, and an unexported name, fail only when the output is loaded.
    errors = [
        f.rule for f in report.findings if f.severity == "error" and "load fails" not in f.why
    ]
    if real is None:
        tally["refused"] += 1
        has_error = any(finding.severity == "error" for finding in report.findings)
        return None if has_error else "the real link fails, and no error is predicted"
    tally.update(linked=1, members=len(real.members), suppliers=len(predicted.suppliers))
    if errors and "/force:unresolved" not in line and "/force" not in line:
        return f"the real link works, and {errors} are predicted"
    if real.members != predicted.members:
        return f"members: real {sorted(real.members)}, predicted {sorted(predicted.members)}"
    imports = {name for name, supplier in real.suppliers.items() if supplier.startswith("lib")}
    wrong = {
        name: (real.suppliers.get(name), predicted.suppliers.get(name))
        for name in {*predicted.suppliers, *(imports if type(pool.family) is not Coff else ())}
        if real.suppliers.get(name) != predicted.suppliers.get(name)
    }
    return f"suppliers (real, predicted): {wrong}" if wrong else None


def judge(linker, count, first_seed, folder):
    """Goes on until `count` lines have linked. Returns the tally and the disagreements."""
    family, tally, found = FAMILIES[linker](linker), Counter(), []
    seed, pool = first_seed, None
    while tally["linked"] < count:
        if pool is None or seed % LINES_PER_POOL == 0:
            place = Path(folder, f"{linker}-{seed // LINES_PER_POOL}")
            place.mkdir(parents=True)
            pool = Pool(family, place, seed // LINES_PER_POOL)
        line = pool.line(seed)
        if problem := disagreement(pool, line, tally):
            found.append(f"seed {seed}: {' '.join(line[1:])}\n  {problem}")
        seed += 1
    return tally, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("linkers", nargs="+", choices=FAMILIES)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", help="a folder for the generated files")
    options = parser.parse_args()
    failed = False
    for linker in options.linkers:
        with tempfile.TemporaryDirectory() as scratch:
            tally, found = judge(linker, options.count, options.seed, options.keep or scratch)
        print(*found, f"{linker}: {dict(tally)}, {len(found)} disagreements", sep="\n", flush=True)
        failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
