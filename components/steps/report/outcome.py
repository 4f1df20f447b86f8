"""What a run means and what to do next, in words for someone who knows no statistics."""

from dataclasses import dataclass, field, replace
from typing import Literal

from components.metrics.baselines import unbeaten
from components.metrics.results import SetResult
from components.metrics.verdict import with_standings
from components.release.verdicts import NOTHING_TO_LEARN
from components.settings import GateSettings
from components.workspace.invocation import Invocation
from components.workspace.records import PUBLISHING, Record
from components.workspace.unused import UnusedFile, summary_of

LOWEST_USEFUL_BLEU = 10
_MATERIAL = {
    "held-out earlier": "your older material",
    "held-out new": "the new files",
    "held-out": "your files",
}
_STANDINGS = {"better": "better on", "worse": "worse on", "same": "no measurable change on"}


@dataclass(frozen=True)
class Present:
    """What has happened since a run, as far as its page tells of it."""

    later: list[Record] = field(default_factory=list)  # The later records that published a version, oldest first.
    invocation: Invocation = field(default_factory=Invocation)
    has_candidate: bool = True  # The run's candidate has not been pruned.
    has_parent: bool = True  # Nor has the version that a rollback goes to.
    unused: list[UnusedFile] = field(default_factory=list)  # Of the latest run, if this page is the one that it shows.


@dataclass(frozen=True)
class Outcome:
    tone: Literal["good", "bad", "attention", "past"]
    heading: str
    sentences: list[str]
    advice: str
    commands: dict[str, str]  # By what each is for.
    unused: list[UnusedFile] = field(default_factory=list)


def judged_sets(record: Record) -> list[SetResult]:
    """Returns the run's sets with their standings, which an earlier release did not record."""
    is_judged = all(result.standing or not result.comparison for result in record.sets)
    return record.sets if is_judged else with_standings(record.sets, GateSettings())


def outcome_of(record: Record, present: Present) -> Outcome:
    outcome = _of_the_model(record, present)
    if not (unused := present.unused or (record.unused_files if outcome.tone != "past" else [])):
        return outcome
    advice = "Mend or remove what could not be used, and run again."
    if record.reason.startswith(NOTHING_TO_LEARN):
        served = f"Version {record.version} stays in service."
        return Outcome("attention", f"Nothing was published. {summary_of(unused)}", [served], advice, {}, unused)
    outcome = replace(outcome, heading=f"{outcome.heading}. {summary_of(unused)}", unused=unused)
    if outcome.tone == "good":
        return replace(outcome, tone="attention", advice=advice)
    return replace(outcome, advice=f"{advice} {outcome.advice}")


def _of_the_model(record: Record, present: Present) -> Outcome:
    command, sentences = present.invocation.command, [*_comparison(record), *(doubts := _doubts(record))]
    promotion = next((later for later in present.later if later.report_run == record.run), None)
    own = promotion or (record if record.status in PUBLISHING else None)
    newest = present.later[-1] if present.later else record
    promote = {}
    if present.has_candidate and not promotion:
        promote = {"To publish it anyway": command("promote", "--run", record.run)}

    if own and newest.run != own.run:
        successor = next(later for later in present.later if later.run > own.run)
        is_restored = newest.reason.startswith(f"Restored version {own.version} ")
        fate = "rolled back" if successor.status == "rolled_back" else "replaced"
        heading = f"Version {own.version} " + (
            f"is served again, as version {newest.version}" if is_restored else f"was {fate}"
        )
        advice = f"Since {newest.finished:%Y-%m-%d}, version {newest.version} is served."
        return Outcome("past", heading, sentences, advice, {"To see what happened": command("history")})
    if own:
        commands = {"To serve it": command("serve")}
        commands |= {"To undo it": command("rollback")} if own.parent and present.has_parent else {}
        if promote and (record.fell_back or record.parts_to_promote):
            what = "the trained model" if record.fell_back else "the other parts"
            commands[f"To publish {what} anyway"] = command("promote", "--run", record.run)
        advice = "Read some of its translations below before you rely on it." if doubts else "Nothing to do."
        heading = f"{'Promoted by hand to' if promotion else 'Published as'} version {own.version}"
        return Outcome("attention" if doubts else "good", heading, sentences, advice, commands)
    if present.later:
        advice = f"Since {newest.finished:%Y-%m-%d}, version {newest.version} is served."
        return Outcome("past", "Not published", sentences, advice, promote)
    served = f"version {record.version} stays in service" if record.version else "no version is served"
    if record.awaits_approval:
        advice = f"It passes the gate. Until you approve it, {served}."
        commands = {"To approve it": command("promote", "--run", record.run)} if promote else {}
        return Outcome("attention", "Waiting for your approval", sentences, advice, commands)
    return Outcome("bad", f"Rejected: {served}", sentences, _after_a_rejection(record), promote)


def _comparison(record: Record) -> list[str]:
    if record.decision and record.evaluation_seconds is None:
        return [f"Only the memory's corrections and removals are new. The scores are those of version {record.parent}."]
    sentences = []
    if record.fell_back:
        weights = "the weights that were served already" if record.kept_weights else "the pretrained model"
        sentences.append(f"Training did not help enough, so version {record.version} has {weights}.")
    sets = judged_sets(record)
    phrases = [
        f"{phrase} {' and '.join(_MATERIAL.get(result.name, f'your test set {result.name}') for result in members)}"
        for standing, phrase in _STANDINGS.items()
        if (members := [result for result in sets if result.standing == standing])
    ]
    if phrases:
        return [*sentences, f"Compared with version {record.parent}: {', and '.join(phrases)}."]
    if record.parent:
        return [*sentences, f"No test sentence was left to compare it with version {record.parent}."]
    scored = (
        "It has no test sentences to be scored on"
        if record.bleu is None
        else f"It scores {record.bleu:.1f} of 100 in BLEU"
    )
    return [*sentences, f"This is the first model. {scored}."]


def _doubts(record: Record) -> list[str]:
    if record.bleu is None:
        return []
    if record.bleu < LOWEST_USEFUL_BLEU:
        return [f"A BLEU under {LOWEST_USEFUL_BLEU}, as here, usually means that the translations are of little use."]
    without_a_model = {name: bleu for name, bleu in record.baselines.items() if name != "pretrained"}
    return ["Copying the source, or the nearest translation that you have, scores as well."] * bool(
        unbeaten(record.bleu, without_a_model)
    )


def _after_a_rejection(record: Record) -> str:
    sets = [*judged_sets(record), *record.against_pretrained]
    if any(result.standing == "worse" or result.by_chance for result in sets):
        return "Check the newest files and the sentences that got worse. Mend or remove what is wrong, and run again."
    if any(result.standing for result in sets) and not any(result.standing == "better" for result in sets):
        return "Nothing is lost. Add more translations when you have them, and the next run tries again."
    return "The gate's reason, below, says what is lacking."
