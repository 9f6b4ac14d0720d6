"""Every target on mutated seeds. It needs no atheris, and is the same on every run."""

import random

import pytest

from tests.fuzz.cases import mutated, stretched
from tests.fuzz.seeds import seeds_of
from tests.fuzz.targets import TARGETS

ROUNDS = {"elf": 250, "macho": 200, "pe": 250, "archives": 200, "logs": 40, "wheels": 60}


@pytest.mark.parametrize("target", TARGETS)
def test_only_documented_errors_come_out(survives, target):
    seeds, chance = seeds_of(target), random.Random(target)
    assert len(seeds) > 5

    for number in range(ROUNDS.get(target, 100)):
        seed = chance.choice(seeds)
        survives(target, mutated(seed, chance) if number % 10 else stretched(seed, chance, 2000))
