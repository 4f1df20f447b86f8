"""What `sync` needs to know of a file in any format."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, Protocol, Self

from serving.documents.document import Document
from serving.documents.messages.translating import Message
from serving.segments import Sense

# open: awaits review. guess: and a tool says that it came from another source. suggested: only a qualifier is left of
# such a mark. confirmed: the format's tools would have marked it if its source had changed.
type Mark = Literal["open", "guess", "suggested", "confirmed"]
type Translate = Callable[[bytes], bytes]


class Recorded(Protocol):
    @property
    def target(self) -> str: ...


type Known = Mapping[str, Recorded]  # Each key's translation at the last sync.


class Wanted(NamedTuple):
    """An entry that a source file asks for."""

    text: str
    sense: Sense
    is_optional: bool = False  # The target may have it, and does not lack it.
    group: str = ""  # Entries of one group share their mark, and are written together.
    is_frame: bool = False  # It is the markup or the code between the texts of a document.


class Given(NamedTuple):
    """A translation that is settled. raw: as the file spells it, where the text does not tell that."""

    text: str
    raw: str = ""


class Change(NamedTuple):
    """The keys to write, the keys to remove, and the texts that need no translating."""

    fill: set[str]
    drop: set[str]
    given: Mapping[str, Given]


class LocaleFile:
    """A source file or a target file. Its document's languages say which translation of the source is meant."""

    has_marks = False
    has_sources = False  # So that one file can be its own source.
    keeps_renamed = True  # Otherwise another key means another use of the text.
    places_texts = False  # It writes given texts itself, since a message cannot hold them.

    def __init__(self, document: Document) -> None:
        self.document = document
        self.texts: dict[str, str] = {}  # In a file with two languages, the translations.
        self.sources: dict[str, str] = {}
        self.marks: dict[str, Mark] = {}
        self.previous: dict[str, tuple[str, ...]] = {}  # The sources that a guess was made for.
        self.raws: dict[str, str] = {}
        self.obsolete: dict[str, tuple[str, str]] = {}  # Approved pairs that the file keeps and no longer uses.
        self.doubtful: set[str] = set()  # Entries that may belong to another source.
        self.misplaced: set[str] = set()  # Entries that are to move, where the order counts.
        self.read()

    def read(self) -> None:
        """Fills the fields above. Raises `InputError` for a file that its program would refuse."""
        raise NotImplementedError

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        """Returns this source's entries for the target."""
        raise NotImplementedError

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        """Returns the target with the change. translate: does `translate --file` for the keys that are to be filled."""
        raise NotImplementedError

    def is_spare(self, key: str, source: Self) -> bool:
        """Whether this target's entry, which the source never had, may be one that only its language needs."""
        return False

    def line_of(self, key: str) -> int:
        return 0

    def as_asked(self, key: str, wanted: Wanted) -> str:
        """Returns the text of the entry's message."""
        return wanted.text

    def is_named_by_key(self, key: str) -> bool:
        """Whether the entry's message holds only a key, as in Symfony's files."""
        return False

    def key_finder(self, wanted: Mapping[str, Wanted]) -> Callable[[Message], list[str]]:
        """Returns what gives the keys that a message of this source belongs to."""
        by_sense, by_text = defaultdict[Sense, list[str]](list), defaultdict[tuple[Sense, str], list[str]](list)
        for key, entry in wanted.items():
            by_sense[entry.sense].append(key)
        for key in (key for keys in by_sense.values() if keys[1:] for key in keys):
            by_text[wanted[key].sense, self.as_asked(key, wanted[key])].append(key)
        senses = {sense for sense, _ in by_text}
        return lambda one: by_text[one.sense, one.text] if one.sense in senses else by_sense[one.sense]

    def like(self, content: bytes) -> Self:
        return type(self)(self.document.like(content, self.document.encoding))


def numbered(names: Iterable[str]) -> Iterator[str]:
    """Yields the names, with a number after each repeat."""
    counts = Counter[str]()
    for name in names:
        counts[name] += 1
        yield name if counts[name] == 1 else f"{name} #{counts[name]}"
