"""One person's part in a change: as `gallery` events, as the audit's fields, and in words."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from recognd.protocol.attributes import Attributes
from recognd.protocol.audit import Actor, AuditEntry, Part
from recognd.protocol.events import Action, Verdict

Step: TypeAlias = dict[str, tuple[Any, Any]]
"""Each fact's value before and after."""
NameOf: TypeAlias = Callable[[str], str | None]

PHOTO, VISIT = "photo:", "visit:"
SHOWN = {*Attributes.__struct_fields__, "name", "enrolled", "merged_into"}
MOST_IN_WORDS = 3
WITHOUT_STEPS = {"forgotten": "someone was forgotten", "restored": "a backup was restored"}
FIELD_NAMES = {
    "name": "name",
    "external_id": "external id",
    "groups": "groups",
    "valid_until": "last day",
    "consent": "consent",
}


class Label(NamedTuple):
    """All that a user can change of a visit."""

    verdict: Verdict
    person: str | None
    """With whom it is erased, even if the verdict gives no name."""
    visitor: str | None
    correction: int | None


def actions_of(step: Step) -> list[Action]:
    if "merged_into" in step:
        return ["merged" if step["merged_into"][1] else "enrolled"]
    if "enrolled" in step:
        return ["enrolled" if step["enrolled"][1] else "forgotten"]
    photos = [_kind(after) for key, (_, after) in step.items() if key.startswith(PHOTO)]
    happened: dict[Action, object] = {
        "enrolled": "photos" in photos,
        "renamed": "name" in step,
        "edited": step.keys() & Attributes.__struct_fields__,
        "corrected": {*photos} - {"photos"} or (not photos and [*_corrections(step)]),
    }
    return [action for action, has in happened.items() if has]


def described(
    change: int,
    time: float,
    actor: Actor,
    action: str,
    undoes: int | None,
    steps: dict[str, Step],
    name_of: NameOf,
) -> AuditEntry:
    """An entry is about the person of its first step, unless it has many."""
    parts = [
        Part(person, name_of(person), fields_of(step, 0, name_of), fields_of(step, 1, name_of))
        for person, step in steps.items()
        if step or not any(steps.values())
    ]
    is_bulk = len(parts) > MOST_IN_WORDS or (action == "roster" and len(parts) > 1)
    first = parts.pop(0) if parts and not is_bulk else Part(None, None, {}, {})
    phrases = [(person, in_words(step, name_of)) for person, step in steps.items() if step]
    summary = "; ".join(f"{name_of(who)}: {words}" for who, words in phrases if words)
    if len(phrases) > MOST_IN_WORDS:
        tally = Counter(each for step in steps.values() for each in actions_of(step))
        summary = ", ".join(
            f"{n} {word.replace('forgotten', 'removed')}" for word, n in tally.items()
        )
    if not steps:
        summary = WITHOUT_STEPS.get(action, "someone who has been forgotten since")
    return AuditEntry(
        change,
        time,
        *actor,
        action,
        first.person,
        first.name,
        first.before,
        first.after,
        parts,
        undoes,
        summary,
    )


def fields_of(step: Step, side: int, name_of: NameOf) -> dict[str, Any]:
    """Return what was so before the step (0) or after it (1), with its photos as counts."""
    fields = {key: values[side] for key, values in step.items() if key in SHOWN}
    photos = [values for key, values in step.items() if key.startswith(PHOTO)]
    for kind in {_kind(value) for values in photos for value in values if value}:
        fields[kind] = sum(_kind(values[side]) == kind for values in photos)
    if visits := {visit: _verdict(labels[side], name_of) for visit, labels in _corrections(step)}:
        fields["visits"] = visits
    return fields


def in_words(step: Step, name_of: NameOf) -> str:
    phrases, is_whole = [], "enrolled" in step
    if is_whole:
        phrases.append("enrolled" if step["enrolled"][1] else "no longer enrolled")
    if "merged_into" in step:
        before, after = step["merged_into"]
        other = name_of(after or before) or "someone else"
        phrases.append(f"merged into {other}" if after else f"parted from {other}")
    for key, label in FIELD_NAMES.items():
        if key in step and not (is_whole and key == "name"):
            before, after = (_text(value) for value in step[key])
            was = f" (was {before})" * bool(before)
            phrases.append(f"{label} {after}{was}" if after else f"no {label}{was}")
    moves = [[*map(_kind, values)] for key, values in step.items() if key.startswith(PHOTO)]
    for kind in ("photos", "rejections"):
        for verb, side in (("added", 1), ("removed", 0)):
            if number := sum(move[side] == kind != move[1 - side] for move in moves):
                phrases.append(f"{_counted(number, kind)} {verb}")
    for verdict, number in Counter(fields_of(step, 1, name_of).get("visits", {}).values()).items():
        phrases.append(f"{_counted(number, 'visits')} labelled {verdict}")
    return ", ".join(phrases)


def _corrections(step: Step) -> Iterator[tuple[str, list[Label]]]:
    """Leave out the visits that were only marked as someone's, to be erased with them."""
    for key, values in step.items():
        if key.startswith(VISIT):
            before, after = labels = [Label(*value) for value in values]
            if before.correction != after.correction:
                yield key.removeprefix(VISIT), labels


def _verdict(label: Label, name_of: NameOf) -> str:
    name = label.verdict == Verdict.KNOWN and label.person and name_of(label.person)
    return name or f"({label.verdict})"


def _kind(photo: dict[str, Any] | None) -> str:
    return "" if not photo else "rejections" if photo["impostor"] else "photos"


def _text(value: str | list[str] | None) -> str:
    return " + ".join(value) if isinstance(value, list) else value or ""


def _counted(number: int, plural: str) -> str:
    return f"{number} {plural[:-1] if number == 1 else plural}"
