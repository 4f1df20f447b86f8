"""Checks the state that is not a cache. It rebuilds what can be rebuilt exactly, and stops on any other damage."""

import logging
import sqlite3
from contextlib import closing, suppress

from components.corpus.hashing import distinct, is_among
from components.dataset.ledger import Ledger
from components.dataset.lineage import Lineage
from components.tables import no_hashes
from components.workspace.folders import Workspace
from components.workspace.records import PUBLISHING, VERDICTS, latest_record, recent_records
from serving.files import DamagedFileError, children, copy_file
from serving.version import VersionFolder, versions_in

log = logging.getLogger("transloom")

_RESTORE_LEDGER = (
    "It says which pairs are held out, and no kept version has an up-to-date copy. Restore it from a backup, or run "
    "once with --fresh, which trains new weights and holds out again what the kept versions held out."
)


def check_served_version(workspace: Workspace) -> int | None:
    """Returns the number of the served version, once its files are known to be whole."""
    served, published = workspace.served_version(), latest_record(workspace, PUBLISHING)
    if published and published.version and published.version > (served or 0):
        folder = workspace.version(published.version)
        if folder.path.exists():  # TF Serving would try to load it, and fail.
            remedy = "Restore this version's folder from a backup or from publish.to, or remove the folder."
            raise DamagedFileError(folder.graph, "it is missing", remedy)
    if served is not None:
        workspace.version(served).check()
    return served


def ensure_ledger(workspace: Workspace, served: Lineage, fresh: bool) -> None:
    """Restores a ledger that is lost, damaged or out of date. Without one, held-out pairs would be trained on."""
    verdicts = recent_records(workspace, VERDICTS, workspace.job.keep.runs)
    verdict = next((record for record in verdicts[::-1] if record.candidate_dir), None)  # Any other left no copy.
    if not workspace.ledger.exists() and not verdict and workspace.served_version() is None:
        return  # A first run.
    try:
        if is_among(served.held_out, Ledger.read(workspace.ledger).pair).all() and workspace.ledger.exists():
            return
        cause = "it is older than the served version" if workspace.ledger.exists() else "it is missing"
    except DamagedFileError as error:
        cause = error.cause
    kept = [*versions_in(workspace.serving).values(), *children(workspace.candidates)]
    whole = sorted(
        filter(VersionFolder.is_whole, map(VersionFolder, kept)),
        key=lambda folder: (folder.manifest().run, folder.ledger.exists()),
    )
    if whole and whole[-1].ledger.exists() and whole[-1].manifest().run >= (verdict.run if verdict else 0):
        copy_file(whole[-1].ledger, workspace.ledger)
        log.warning("Warning: %s was restored from %s, because %s.", workspace.ledger, whole[-1].path, cause)
    elif fresh:
        held_out = distinct(no_hashes(), *(Lineage.read(folder.pair_hashes).held_out for folder in whole))
        Ledger.holding_out(held_out).write(workspace.ledger)
    else:
        raise DamagedFileError(workspace.ledger, cause, _RESTORE_LEDGER)


def check_lineage_database(workspace: Workspace) -> None:
    """Raises `DamagedFileError` if ML Metadata's SQLite file is damaged.

    ML Metadata itself would report the damage as failed SQL, without the file's name.
    """
    if workspace.job.metadata.mysql or not workspace.metadata.exists():
        return
    try:
        with closing(sqlite3.connect(workspace.metadata)) as database, suppress(sqlite3.OperationalError):
            database.execute("SELECT count(*) FROM sqlite_master")  # An OperationalError only means that it is busy.
    except sqlite3.DatabaseError as error:
        remedy = "Restore it from a backup, or delete it: TFX's lineage then starts anew, and nothing else is lost."
        raise DamagedFileError(workspace.metadata, str(error), remedy) from None
