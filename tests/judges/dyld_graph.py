"""A random set of Mach-O libraries, their C source and the dlopen calls to make, from a seed."""

import random
from dataclasses import dataclass, field

FOLDERS = ("a", "b")
# Mangled, since symscope leaves an undefined C name unchecked: it may be Apple's.
SYMBOLS = tuple(f"_Z2f{number}v" for number in range(4))
MODES = {"global": True, "local": False, "neither": None}


@dataclass(eq=False)
class Library:
    folder: str
    leaf: str
    is_chained: bool
    definitions: dict[str, str]  # to strong, weak or hidden
    references: dict[str, str] = field(default_factory=dict)  # to call, address or optional
    needs: list["Library"] = field(default_factory=list, repr=False)
    rpaths: list[str] = field(default_factory=list)

    @property
    def path(self):
        return f"{self.folder}/{self.leaf}"


@dataclass
class Graph:
    libraries: list[Library]  # each after those that it needs
    opens: list[tuple[str, str]]  # a mode and a path


def generate(seed):
    rng = random.Random(seed)
    # Few names in few folders, so that they collide.
    places = [(folder, f"libn{number}.dylib") for folder in FOLDERS for number in range(4)]
    libraries = []
    for folder, leaf in rng.sample(places, rng.randint(3, 5)):
        definitions = {
            name: rng.choices(("strong", "weak", "hidden"), (4, 5, 1))[0]
            for name in SYMBOLS
            if rng.random() < 0.6
        }
        library = Library(folder, leaf, rng.random() < 0.5, definitions)
        # A linker takes one library for each install name.
        others = {other.leaf: other for other in libraries if other.leaf != leaf}
        library.needs = [other for other in others.values() if rng.random() < 0.5]
        library.rpaths = [
            f"@loader_path/../{name}" for name in rng.sample(FOLDERS, 2) if rng.random() < 0.85
        ]
        library.references = dict(_references(rng, library))
        libraries.append(library)
    opened = [*rng.sample(libraries, len(libraries)), rng.choice(libraries)]
    opens = [(rng.choice(list(MODES)), library.path) for library in opened]
    return Graph(libraries, opens)


def _references(rng, library):
    offered = {
        name
        for need in library.needs
        for name, kind in need.definitions.items()
        if kind != "hidden"
    }
    for name in SYMBOLS:
        if name in library.definitions or name in offered:
            yield name, rng.choice(("call", "address"))
        elif rng.random() < 0.5:  # looked up in the flat namespace
            yield name, rng.choice(("address", *["optional"] * 4))


def source_of(library):
    """Each function returns its library's path, and a constructor prints whose it reached."""
    attributes = {"strong": "", "weak": "weak", "hidden": 'visibility("hidden")'}
    lines = ["int printf(const char *, ...);", "typedef const char *function(void);"]
    for name, kind in library.definitions.items():
        body = f'{{ return "{library.path}"; }}'
        lines.append(f"__attribute__(({attributes[kind]})) const char *{name}(void) {body}")
    report = [rf'printf("file\t%s\n", "{library.path}");']
    for name, form in library.references.items():
        if name not in library.definitions:
            lines.append(f"__attribute__(({'weak' * (form == 'optional')})) function {name};")
        reached = f"{name}()"
        if form != "call":
            lines.append(f"static function *volatile to{name} = {name};")
            reached = f'to{name} ? to{name}() : ""'
        report.append(rf'printf("address\t_{name}\t%s\n", {reached});')
    lines += ["__attribute__((constructor)) static void report(void) {", *report, "}", ""]
    return "\n".join(lines)
