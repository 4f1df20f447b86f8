"""Putting version folders under a base path that a server polls."""

from pathlib import Path

from model.errors import InputError
from serving.files import Place, children, copy_file, copy_folder, remove, write_bytes
from serving.version import Manifest, VersionFolder, versions_in

_STAGED = ".staged"
_HIGHEST = ".highest"


def highest_number(base: Place) -> int:
    """That a server may have seen, also of a version that was never completed."""
    reserved = int((base / _HIGHEST).read_bytes()) if (base / _HIGHEST).exists() else 0
    return max(reserved, *versions_in(base), 0)


def put_version(source: VersionFolder, manifest: Manifest, base: Place, number: int) -> None:
    """A server never loads part of it."""
    final = VersionFolder(base / str(number))
    if isinstance(base, Path):
        staged = VersionFolder(base / _STAGED)
        remove(staged.path)
        copy_folder(source.path, staged.path)
        staged.write_manifest(manifest)
        Path(str(staged.path)).rename(str(final.path))
        return
    # An object store renames by copying. But TF Serving loads nothing without saved_model.pb, so that comes last.
    write_bytes(base / _HIGHEST, str(number).encode())
    copy_folder(source.path, final.path, leave_out=(source.graph,))
    final.write_manifest(manifest)
    copy_file(source.graph, final.graph)


def remove_version(folder: VersionFolder) -> None:
    remove(folder.graph)  # First, so that what a kill leaves is no version.
    remove(folder.path)


def remove_unfinished(base: Place) -> None:
    whole = versions_in(base)
    for child in children(base):
        if child.name == _STAGED or (child.name.isdecimal() and int(child.name) not in whole):
            remove(child)


def mirror(base: Place, to: Place) -> None:
    """Makes `to` hold the versions of `base`, and removes nothing that is another model's."""
    ours = {number: VersionFolder(path) for number, path in versions_in(base).items()}
    if not ours:
        return
    theirs = {number: VersionFolder(path) for number, path in versions_in(to).items()}
    name = ours[max(ours)].manifest().name
    for number, folder in theirs.items():
        manifest = folder.manifest() if folder.manifest_path.exists() else None
        is_ours = manifest == ours[number].manifest() if number in ours else number < max(ours)
        if not manifest or manifest.name != name or not is_ours:
            raise InputError(
                f"{folder.path} was not published from this workspace. Give publish.to a place of its own."
            )
    for number in sorted(ours.keys() - theirs.keys(), reverse=True):  # Newest first, so no older one ever serves.
        put_version(ours[number], ours[number].manifest(), to, number)
    for number in theirs.keys() - ours.keys():
        remove_version(theirs[number])
