"""Translates a file or a folder of them, for `translate --file`."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from types import MappingProxyType

from components.corpus.formats.open_tables import column_finder
from components.corpus.formats.reading import Columns as GivenColumns
from components.corpus.naming import language_in_name
from model.errors import InputError
from serving.client import ModelError, Predictor
from serving.documents.document import OUTCOMES, Document, NotADocumentError, Remark
from serving.documents.formats import BY_SUFFIX, MARKDOWN, MOST_BYTES
from serving.documents.languages import AlreadyTranslatedError, is_language
from serving.documents.markdown import fragments_in
from serving.files import files_under, printable, write_bytes
from serving.glossary import Glossary
from serving.settings import Languages, primary_language


@dataclass
class TranslatedFiles:
    """What became of the files, and how many of their texts had each outcome."""

    written: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)  # A message for each.
    not_documents: list[str] = field(default_factory=list)
    texts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(OUTCOMES, 0))
    marked_unsure: int = 0
    already_translated: list[str] = field(
        default_factory=list
    )  # The files of a folder that are in the target language.
    untranslated: list[Remark] = field(default_factory=list)
    flagged: list[Remark] = field(default_factory=list)


def documents_in(source: Path, out: Path) -> dict[Path, Path]:
    """Returns where each file's translation goes. Raises `InputError` if one would replace an input."""
    if not source.exists():
        raise InputError(f"{printable(source)}: no such file or folder.")
    if source.is_dir() and (out.is_file() or out.resolve().is_relative_to(source.resolve())):
        raise InputError(f"{printable(out)}: the output must be a folder outside {printable(source)}.")
    if not source.is_dir() and source.suffix.lower() not in BY_SUFFIX:
        raise InputError(f"{printable(source)}: this kind of file is not translated. These are: {' '.join(BY_SUFFIX)}.")
    if source.is_dir():
        places = {Path(file): out / Path(file).relative_to(source) for file in map(str, files_under(source))}
    else:
        places = {source: out / source.name if out.is_dir() else out}
    inputs = {file.resolve() for file in places}
    for file, place in places.items():
        if place.resolve() in inputs or (place.exists() and file.exists() and place.samefile(file)):
            raise InputError(f"{printable(place)} is an input, and those are never overwritten. Give another --out.")
    return places


def translate_files(
    model: Predictor,
    places: dict[Path, Path],
    languages: Languages | None,
    columns: GivenColumns | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
    terms: Glossary = MappingProxyType({}),
    is_a_folder: bool = False,
) -> TranslatedFiles:
    """Writes each file's translation whole or not at all. A fault in one file does not stop the others.

    overwrite: a file that differs from the translation is replaced. Otherwise it is a fault, since a person may have
    worked on it. terms: the model's glossary. is_a_folder: a file that is not for translating is no fault.
    """
    result, columns_of = TranslatedFiles(), column_finder(languages, columns, encoding)
    linked = {fragment for file in places if file.suffix.lower() in MARKDOWN for fragment in _fragments(file)}
    for source, out in places.items():
        name, translate = printable(source), BY_SUFFIX.get(source.suffix.lower())
        if not translate or (source.name.startswith((".", "~$")) and len(places) > 1):
            result.not_documents.append(name)
            continue
        try:
            if source.stat().st_size > MOST_BYTES:
                raise InputError(f"{name}: a document may have up to {MOST_BYTES:,} bytes. Split it.")
            document = Document(name, source.read_bytes(), model, languages, encoding, columns_of, terms, linked=linked)
            document.named_language = _named_language(source, languages) if languages else ""
            _write(out, translate(document), overwrite)
            result.written.append(printable(out))
            result.marked_unsure += document.marked_unsure
            result.untranslated += document.untranslated
            result.flagged += document.flagged
            for outcome, count in document.counts.items():
                result.texts[outcome] += count
            document.require_translated()
        except ModelError:
            raise  # Every further file would fail too.
        except (AlreadyTranslatedError, NotADocumentError) as error:
            left = result.not_documents if isinstance(error, NotADocumentError) else result.already_translated
            (left if is_a_folder else result.failed).append(name if is_a_folder else str(error))
        except (InputError, OSError) as error:
            result.failed.append(str(error))
    return result


def _named_language(file: Path, languages: Languages) -> str:
    """A folder such as `in` or `hr` names a third language only if it has one for the source beside it."""
    _, tag = language_in_name(PurePosixPath(file), languages)
    folder = next((folder for folder in file.parents if folder.name == tag), None)
    if not folder or is_language(tag, languages.source) or is_language(tag, languages.target):
        return tag
    beside = folder.parent.glob(f"{primary_language(languages.source)}*/")
    return tag if any(is_language(other.name, languages.source) for other in beside) else ""


def _fragments(page: Path) -> set[str]:
    with suppress(OSError), page.open(errors="replace") as file:  # Its own turn reports the fault.
        return fragments_in(file.read(MOST_BYTES))
    return set()


def _write(out: Path, content: bytes, overwrite: bool) -> None:
    if out.is_file() and out.read_bytes() == content:
        return
    if out.exists() and not overwrite:
        raise InputError(
            f"{printable(out)} exists, and differs from the new translation, so it is left as it is. To fill only its "
            "empty entries, give it as --file with another --out. To replace it, give --overwrite."
        )
    write_bytes(out, content)
