"""From labelled tissue to a model folder, with a card that says what was gained."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import JsonValue, RootModel

from urolens.catalogue import ADAPTED_FROM
from urolens.learning import ensemble
from urolens.learning.added_encoder import Addition
from urolens.pipeline.adaptation import Labelled, cross_validate, fit_head, opinions_on
from urolens.pipeline.encoders import DataCredit
from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.gain import Gain, measure_gain
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.labels import CARCINOMA
from urolens.pipeline.models import Card, Model, describe_model, write_with_head
from urolens.pipeline.organs import Organ
from urolens.pipeline.summary import Summary

UNNAMED_PATIENTS = (
    "Some files each count as a case, since no group joins them to another. If several are from "
    "one patient, the figures flatter the adapted model."
)


@dataclass(frozen=True)
class About:
    """What the card says that the labels do not."""

    name: str
    version: str
    command: str
    has_unnamed_patients: bool


@dataclass(frozen=True)
class Adapted:
    model: Model
    gain: Gain
    before: list[Summary]
    after: list[Summary]
    """On each label, from a head that did not see its case. With one case there are none."""


def adapt(
    grader: Grader[Any],
    labelled: Sequence[Labelled],
    folder: Path,
    about: About,
    addition: Addition | None = None,
    trees: Sequence[Labelled] = (),
) -> Adapted:
    """Cross-validate, then fit on all labels. The folder holds no image and names no case.

    With an `addition`, the grader and the features are its own. `trees` are from
    `ensemble.read_trees`.
    """
    before = opinions_on(grader, labelled)
    after = cross_validate(grader, labelled) if len({one.group for one in labelled}) > 1 else []
    gain = measure_gain(grader.organ, labelled, before, after)
    if addition:
        in_words, tables = addition.compare(labelled, after)
        gain = Gain(gain.verdict, gain.in_words + in_words, gain.tables + tables)
    head = fit_head(grader, labelled)
    if refitted := ensemble.refit(grader.with_head(head), trees):
        head = refitted
        gain.tables.extend(ensemble.compare(grader, trees))
    if about.has_unnamed_patients:
        for table in gain.tables:
            table.method += f" {UNNAMED_PATIENTS}"
    settings = RootModel[dict[str, JsonValue]](grader.model.manifest.settings)
    write_with_head(folder, grader.model, head, settings)
    card = _card(grader, labelled, gain, about)
    if refitted:
        card.recipe["labels for the ensemble"] = len(trees)
    if addition:
        addition.credit(card)
    describe_model(folder, card, Evaluation(command=about.command, tables=gain.tables))
    return Adapted(Model.open(folder), gain, before, after)


def _card(grader: Grader[Any], labelled: Sequence[Labelled], gain: Gain, about: About) -> Card:
    organ, start = grader.organ, grader.model
    counts = Counter(_name(organ, one) for one in labelled)
    count, cases = len(labelled), len({one.group for one in labelled})
    labels = f"{count:,} label{'s' * (count > 1)} from {cases:,} case{'s' * (cases > 1)}"
    limits = [
        "It is fitted to one lab’s stain, scanner and labels, and may do worse on any other.",
        f"The figures of {start.card.name} {start.card.version} do not hold for it.",
    ]
    if unseen := [one.name for one in organ.patterns if one.name not in counts]:
        limits.append(f"It was not tested on what no label named: {', '.join(unseen)}.")
    if about.has_unnamed_patients:
        limits.append(UNNAMED_PATIENTS)
    own = DataCredit(name=labels, credit=about.name, terms="Those of the lab that adapted it")
    return Card(
        name=about.name,
        version=about.version,
        task=organ.key,
        learned_from=f"Adapted to a lab with {labels}. Before that: {start.card.learned_from}",
        performance=gain.in_words,
        data=[own, *start.card.data],
        terms=start.card.terms,
        recipe={
            ADAPTED_FROM: start.title,
            "labels": ", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items())),
            "blind labels": sum(one.allowed_blind is not None for one in labelled),
            "verdict": gain.verdict,
        },
        seed=0,
        limits=limits + start.card.limits,
    )


def _name(organ: Organ, one: Labelled) -> str:
    key = organ.classes[one.allowed.argmax()] if one.allowed.sum() == 1 else CARCINOMA
    return organ.labels[key].name
