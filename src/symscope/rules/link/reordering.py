"""Advice to reorder a link line. It is given only after the new order was simulated."""

from collections.abc import Collection

from symscope.findings.wording import samples
from symscope.linker.line import Input
from symscope.linker.link import Link
from symscope.rules.link.scene import Scene


def move_ahead(scene: Scene, archive: Input, shared: Input, names: Collection[bytes]) -> str:
    link = scene.link
    moves = [
        (link.reordered(archive, shared, after=False), archive, "before", shared),
        # Moving the archive may put it ahead of its own users, which moving the other doesn't.
        (
            link.reordered(
                shared, link.inputs[-1] if shared is not link.inputs[-1] else archive, after=True
            ),
            shared,
            "last, after",
            archive,
        ),
    ]
    for trial, moved, where, other in moves:
        if _is_cure(link, trial, names):
            return scene.in_user_terms(
                f"put {scene.called(moved.path)} {where} {scene.called(other.path)}"
            )
    return _no_order_helps(scene, moves[0][0], archive)


def move_behind(scene: Scene, archive: Input, user: Input, names: Collection[bytes]) -> str:
    link = scene.link
    if _is_cure(link, link.reordered(archive, user, after=True), names):
        return scene.in_user_terms(
            f"put {scene.called(archive.path)} after {scene.called(user.path)}"
        )
    return (
        f"{scene.called(archive.path)} is needed both before and after {scene.called(user.path)}: "
        "put them between -Wl,--start-group and -Wl,--end-group"
    )


def _is_cure(before: Link, after: Link, names: Collection[bytes]) -> bool:
    supplied = all(name not in after.external or after.imported.get(name) is None for name in names)
    gone = after.unresolved.keys() <= before.unresolved.keys() - set(names)
    return supplied and gone and len(after.table.duplicates) <= len(before.table.duplicates)


def _no_order_helps(scene: Scene, trial: Link, archive: Input) -> str:
    link = scene.link
    twice = {name for name, _, _ in trial.table.duplicates} - {
        n for n, _, _ in link.table.duplicates
    }
    lacking = trial.unresolved.keys() - link.unresolved.keys()
    trouble = (
        f"{samples(link.names, twice)} twice" if twice else f"no {samples(link.names, lacking)}"
    )
    remark = f"moving {scene.called(archive.path)} ahead is not enough"
    remark += f", as the link then has {trouble}" if twice or lacking else ""
    return f"{remark}: link to only one copy"
