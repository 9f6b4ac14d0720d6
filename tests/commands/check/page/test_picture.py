from symscope.commands.check.page.picture import MOST_FLOWS, draw, fitted
from symscope.commands.check.page.process import File, Flow, Package, Process


def package(name, size):
    return Package(name, tuple(File(f"{name}/{n}.so", 1, 1, True, "quiet") for n in range(size)))


def flow(component, asker, winner, taken=3, kept=2):
    names = [frozenset(map(str, range(number))) for number in (taken, kept)]
    return Flow(component, asker, asker, winner, *names, "error", 0, "")


def overlap(a, b):
    return max(a.x, b.x) < min(a.x + a.width, b.x + b.width) and (
        max(a.y, b.y) < min(a.y + a.height, b.y + b.height)
    )


def test_hundreds_of_bystanders_fold_away():
    packages = tuple(package(f"p{n}", 300) for n in range(100))

    picture = draw(Process("", packages, (flow("pool", "p0/0.so", "p1/0.so"),)))

    assert picture.height < 900
    assert len(picture.boxes) + picture.folded == 100
    assert {len(box.cards) + len(box.bystanders) + box.folded for box in picture.boxes} == {300}


def test_many_flows_are_bounded_and_no_boxes_overlap():
    flows = tuple(flow(f"c{n}", f"p{n % 3}/{n % 2}.so", f"p{n % 4}/2.so") for n in range(30))

    picture = draw(Process("", tuple(package(f"p{n}", 5) for n in range(9)), flows))

    assert len(picture.streams) == MOST_FLOWS
    frames = [box.frame for box in picture.boxes]
    assert not any(overlap(a, b) for n, a in enumerate(frames) for b in frames[:n])


def test_bands_are_in_proportion_and_never_vanish():
    def thicknesses(taken, kept):
        flows = (flow("pool", "a/0.so", "b/0.so", taken, kept),)
        (stream,) = draw(Process("", (package("a", 1), package("b", 1)), flows)).streams
        return stream.away.thickness, stream.back.thickness

    assert thicknesses(30, 10) == (33, 11)
    assert min(*thicknesses(1, 5000), *thicknesses(5000, 1)) >= 4


def test_a_long_name_keeps_both_ends():
    assert fitted("libabcdefghijklmnop.so", 10) == "libabc….so"
    assert len(fitted("図" * 20, 10)) == 5
