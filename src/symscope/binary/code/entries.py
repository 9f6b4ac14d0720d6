"""The functions that are called when a file is loaded, and when Python imports it."""

from collections.abc import Iterator

from symscope.binary.code.functions import Code
from symscope.binary.code.values import Origin, Value, number_of
from symscope.binary.model import Format

# Py_mod_create and Py_mod_exec, which Python 3.15 also knows by new numbers.
_MODULE_SLOTS = (1, 2, 84, 85)
# Where PyModuleDef has m_slots, with the GIL and without.
_SLOTS_OFFSETS = (72, 88)
_MOST_SLOTS = 32
_SHORT = 128  # bytes
# How far below a DLL's entry point the C runtime calls DllMain, and the tables of constructors.
_DLL_MAIN_DEPTH, _CONSTRUCTORS_DEPTH = 2, 4
_MOST_START_UP_FUNCTIONS = 64
_MOST_CONSTRUCTORS = 1 << 16


def entries(code: Code) -> dict[int, bool]:
    """Each function, and whether it takes DllMain's arguments."""
    program = code.program
    initialisers = program.initialisers()
    found = dict.fromkeys(initialisers, program.format is Format.PE)
    if program.format is Format.PE and initialisers:
        found = _behind_c_runtime(code, initialisers[-1]) | found
    for entry in program.module_entries:
        found |= dict.fromkeys(
            [entry, *_module_steps(code, entry), *_handed_on(code, entry)], False
        )
    return {start: flag for start, flag in found.items() if program.code_around(start)}


def address_in(code: Code, value: Value | None) -> int | None:
    """A constant, or the first content of the pointer that it was read from."""
    if value and value.origin is Origin.VARIABLE:
        return code.program.pointer(value.number)
    return number_of(value)


def _module_steps(code: Code, entry: int) -> Iterator[int]:
    """With multi-phase initialisation, the entry point only hands Python a table of functions."""
    direct = [callee for callee in code.callees(entry) if isinstance(callee, int)]
    is_multi_phase = any(b"PyModuleDef_Init" in code.callees(one) for one in (entry, *direct))
    is_export_hook = code.program.module_entries[entry].startswith(b"PyModExport")
    if not (is_multi_phase or is_export_hook):
        return
    program = code.program
    for start in (entry, *(one for one in direct if b"PyModuleDef_Init" in code.callees(one))):
        function = code.function(start)
        passed = (address_in(code, call.arguments[0]) for call in function.calls.values())
        for data in sorted({*function.constants, *filter(None, passed)}):
            if program.code_around(data):
                # pybind11 and nanobind fill in the table as they run.
                yield from (
                    [data] if program.starts_function(data) and code.calls_python(data) else []
                )
            elif is_export_hook:
                yield from _slot_functions(code, data)
            else:
                for slots in filter(None, (program.pointer(data + at) for at in _SLOTS_OFFSETS)):
                    yield from _slot_functions(code, slots)


def _handed_on(code: Code, entry: int) -> Iterator[int]:
    """PyO3's entry point passes the real one to a function that calls it."""
    for call in code.function(entry).calls.values() if len(code.extent(entry)) < _SHORT else ():
        for index, argument in enumerate(call.arguments):
            passed = address_in(code, argument)
            if passed and isinstance(call.callee, int) and code.program.starts_function(passed):
                inner = code.function(call.callee).calls.values()
                if any(one.target == Value(Origin.ARGUMENT, index) for one in inner):
                    yield passed


def _slot_functions(code: Code, slots: int) -> Iterator[int]:
    for at in range(slots, slots + 16 * _MOST_SLOTS, 16):
        if not (kind := code.program.word(at) % (1 << 16)):
            return
        if kind in _MODULE_SLOTS and (function := code.program.pointer(at + 8)):
            yield function


def _behind_c_runtime(code: Code, entry: int) -> dict[int, bool]:
    """A DLL's entry point is usually the C runtime's, which runs the constructors and DllMain."""
    levels = [[entry]]
    seen = {entry}
    for _ in range(_CONSTRUCTORS_DEPTH):
        calls = (call for start in levels[-1] for call in code.function(start).calls.values())
        called = {call.callee for call in calls if isinstance(call.callee, int)}
        levels.append(sorted(called - seen)[:_MOST_START_UP_FUNCTIONS])
        seen.update(called)
    tables = (table for level in levels for start in level for table in _tables(code, start))
    if (first := next(tables, None)) is None:
        return {}
    found = dict.fromkeys((start for table in (first, *tables) for start in table), False)
    return found | dict.fromkeys(levels[_DLL_MAIN_DEPTH], True)


def _tables(code: Code, start: int) -> Iterator[list[int]]:
    """The tables of constructors that a function runs."""
    program, function = code.program, code.function(start)
    for call in function.calls.values():
        # Visual C++'s _initterm takes both ends of one, each of which is null.
        first, last = (address_in(code, argument) or 0 for argument in call.arguments[:2])
        places = range(first, last + 1, 8)
        is_span = 0 < first < last < first + 8 * _MOST_CONSTRUCTORS and last in places
        if is_span and program.read(first, 8) == program.read(last, 8) == bytes(8):
            table = [program.pointer(at) or 0 for at in places if program.word(at)]
            if all(map(program.code_around, table)):
                yield table
    for first in filter(None, map(program.pointer, sorted(function.constants))):
        # MinGW's __CTOR_LIST__ begins with -1.
        if program.word(first) == (1 << 64) - 1:
            table = []
            while program.code_around(
                constructor := program.pointer(first + 8 + 8 * len(table)) or 0
            ):
                table.append(constructor)
            yield table
