"""Large members inflate on other threads while the rest is read."""

import sys

import symscope
from tests.support.results import verdicts

LARGE = "EXPORT const char filler[9 << 20] = {1};"


def test_a_large_module_is_found_whatever_its_name(linux):
    interval = sys.getswitchinterval()
    for suffix in (".abi3.so", ".so"):
        wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE + "CALLS(absent)", suffix))

        assert verdicts(symscope.check(wheel, cache=False)) == [("error", "missing-symbol")]
    assert sys.getswitchinterval() == interval


def test_damage_within_a_large_member_is_reported(linux):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", LARGE))
    content = bytearray(wheel.read_bytes())
    content[len(content) // 2] ^= 0xFF
    wheel.write_bytes(content)

    assert verdicts(symscope.check(wheel)) == [("error", "unreadable-file")]
