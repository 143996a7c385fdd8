"""A column's lineage in words, the same in the live graph and in the figure."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from workbench.engine.trace.lineage import WHOLE_VALUE, ColumnLineage, Effect, Use
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import in_a_sentence

Side = Literal["upstream", "downstream"]

_NOTE_LENGTH = 25
_DEPENDENT = "↳ "
"""Tells the two sides apart without colour."""
_VERBS: dict[Effect, tuple[str, str]] = {
    "source": ("gives", "may give"),
    "made": ("makes", "may affect"),
    "changed": ("changes", "may affect"),
    "unknown": ("may affect", "may affect"),
    "checked": ("checks", "may check"),
    "passed": ("passes on", "may pass on"),
}
"""When certain, and when not. Of a step's several effects, its note names the earliest here."""


@dataclass(frozen=True)
class Note:
    """What to write on a step that a column reaches."""

    side: Side
    short: str
    full: str
    acts: bool
    """False if the step only passes columns on."""
    certain: bool


def notes(found: ColumnLineage) -> dict[str, Note]:
    said = {
        step: _note("downstream", uses, found.column)
        for step, uses in found.downstream.steps.items()
    }
    for step, uses in found.upstream.steps.items():
        # A step that passes the column on may also make others from it, which says more.
        if not (step in said and said[step].acts):
            said[step] = _note("upstream", uses, found.column)
    return said


def lit_edges(found: ColumnLineage) -> dict[tuple[str, str], tuple[Side, bool]]:
    """The side of each edge on the way, and whether it is certain."""
    lit: dict[tuple[str, str], tuple[Side, bool]] = {
        edge: ("downstream", certain) for edge, certain in found.downstream.edges.items()
    }
    return lit | {edge: ("upstream", certain) for edge, certain in found.upstream.edges.items()}


def origin_sentence(found: ColumnLineage, trace: Trace) -> str:
    up = found.upstream
    subject = f"{found.column} at {_titles(trace, [found.step])}"
    unknown = [step for step, _ in up.uses("unknown")]
    by_source: dict[str, list[Hashable]] = {}
    for step, column in up.uses("source"):
        by_source.setdefault(step, []).append(column)
    sources = [f"{_listed(names)} in {_titles(trace, [step])}" for step, names in by_source.items()]
    if sources:
        said = [f"{subject} comes from {_listed(sources)}."]
    else:
        said = [f"{subject} {'has no certain source' if unknown else 'uses no source column'}."]
    effects: tuple[Effect, ...] = ("changed", "made")
    done = [
        f"{effect} by {_titles(trace, (step for step, _ in uses))}"
        for effect in effects
        if (uses := up.uses(effect))
    ]
    if done:
        sentence = "; ".join(done)
        said.append(f"{sentence[0].upper()}{sentence[1:]}.")
    if unknown:
        said.append(
            f"It may depend on any input of {_titles(trace, unknown)} (origins undeclared)."
        )
    return " ".join(said)


def dependents_sentence(found: ColumnLineage, trace: Trace) -> str:
    down = found.downstream

    def others(certain: bool) -> dict[Hashable, None]:
        uses = down.uses("made", "changed", "unknown", certain=certain)
        return {c: None for _, c in uses if c != found.column and c is not WHOLE_VALUE}

    known = others(True)
    possible = [column for column in others(False) if column not in known]
    checks = [step for step, _ in down.uses("checked")]
    said = [f"It feeds {_listed(known, 3)}."] if known else []
    said += [f"It may feed {_listed(possible, 3)}."] if possible else []
    if not said:
        said.append(f"No other column {'so far ' if found.not_run else ''}depends on it.")
    for words, steps in (
        ("Changed later by", [s for s, column in down.uses("changed") if column == found.column]),
        ("May be read by", [step for step, _ in down.uses("unknown", certain=False)]),
        ("It reaches the checks in", checks),
        (
            "It may reach the checks in",
            [step for step, _ in down.uses("checked", certain=False) if step not in checks],
        ),
        ("Not known for steps that did not finish:", found.not_run),
    ):
        said += [f"{words} {_titles(trace, steps)}."] if steps else []
    return _DEPENDENT + " ".join(said)


def _note(side: Side, uses: Sequence[Use], followed: Hashable) -> Note:
    order = list(_VERBS)
    lead = min(
        uses, key=lambda use: (use.effect == "passed", not use.certain, order.index(use.effect))
    )
    alike = [u.column for u in uses if (u.effect, u.certain) == (lead.effect, lead.certain)]
    verb = _VERBS[lead.effect][not lead.certain]
    full = f"{verb} {_listed(alike, 12)}"
    prefix = _DEPENDENT if side == "downstream" else ""
    if side == "upstream" and lead.effect == "unknown":
        short, full = "may depend on any input", f"{_listed(alike, 12)} may depend on any input"
    elif lead.column is WHOLE_VALUE:
        short = full = {"checked": "may check it", "source": "may be a source"}.get(
            lead.effect, "may read it"
        )
    else:
        names = ", ".join(map(str, alike[:_NOTE_LENGTH]))
        first = f"{alike[0]} +{len(alike) - 1:,}" if len(alike) > 1 else names
        if lead.effect == "source" and lead.certain:
            # This note is there to name the columns, so the verb is what gives way.
            choices = [f"{verb} {names}", names, first]
        elif len(alike) > 1:
            choices = [f"{verb} {names}", f"{verb} {first}", f"{verb} {len(alike):,} columns"]
        elif lead.effect == "passed":
            choices = [f"{verb} {names}", verb.replace(" on", " it on")]
        else:
            choices = [f"{verb} {names}", f"{verb} {'it' if alike == [followed] else names}"]
        short = next((c for c in choices if len(prefix + c) <= _NOTE_LENGTH), choices[-1])
    certain = lead.certain and lead.effect != "unknown"
    return Note(side, prefix + short, full, lead.effect != "passed", certain)


def _titles(trace: Trace, steps: Iterable[str]) -> str:
    return _listed([trace[step].label for step in dict.fromkeys(steps)], 6)


def _listed(items: Iterable[Hashable], limit: int = 4) -> str:
    names = ["its value" if item is WHOLE_VALUE else str(item) for item in items]
    return in_a_sentence(names, limit)
