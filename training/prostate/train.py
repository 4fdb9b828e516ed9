"""From labelled examples to a prostate model folder, in one command that can be resumed."""

from pathlib import Path

from rich.progress import Progress

from urolens.pipeline.encoders import Encoder
from urolens.pipeline.evaluation import Evaluation, Scores
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.models import Model, describe_model, write_model
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX, GraderSettings, ProstateGrader
from urolens.training.options import TrainingOptions
from urolens.training.prostate import dinov2, report
from urolens.training.prostate.biopsies import biopsy_tables
from urolens.training.prostate.card import write_card
from urolens.training.prostate.data import load_dataset
from urolens.training.prostate.gain import gain_table
from urolens.training.prostate.paper.export import export_ensemble
from urolens.training.prostate.paper.trial import try_ensemble
from urolens.training.prostate.recipes import Recipe, recipe_named
from urolens.training.prostate.study import Study, run_study
from urolens.training.prostate.views import encode_views

OPINION = "The opinion"


def train(examples: list[Example], out: Path, options: TrainingOptions) -> None:
    """Finished stages are kept beside `out`, keyed on all that they depend on."""
    recipe, seed = recipe_named(options.recipe), options.seed
    work = out.resolve().with_name(f"{out.resolve().name}.work")
    encoders = _image_encoders(recipe, options.encoder)
    with Progress() as progress:
        dataset = load_dataset(examples, work, progress, seed)
        views = encode_views(
            dataset,
            [*encoders.values()],
            crops=recipe.crops,
            work=work,
            progress=progress,
            seed=seed,
        )
    study = run_study(dataset, views, recipe, options)
    labels = f" Labels: {options.labelled_by}." if options.labelled_by else ""
    if ensemble := try_ensemble(study, work, seed=seed, labels=labels):
        ensemble_settings, ensemble_encoders = export_ensemble(ensemble.fitted, out)
    else:
        shipped = Model.shipped(PROSTATE.key)
        ensemble_settings = shipped.settings(GraderSettings).ensemble
        ensemble_encoders = {r: one for r, one in shipped.encoders.items() if r not in encoders}

    def write(ensemble_weight: float) -> Model:
        return write_model(
            out,
            classes=PROSTATE.classes,
            um_per_px=UM_PER_PX,
            field_px=FIELD_PX,
            encoders=encoders | ensemble_encoders,
            head=vars(study.final.head),
            settings=GraderSettings(ensemble=ensemble_settings, ensemble_weight=ensemble_weight),
        )

    evaluation = _evaluate(study, ProstateGrader(write(0)), recipe, options, labels)
    if ensemble:
        evaluation.scores += ensemble.scores
        evaluation.tables += ensemble.tables
    model = write(ensemble.weight if ensemble else 0)
    describe_model(out, write_card(study, model, evaluation, recipe, options), evaluation)


def _image_encoders(recipe: Recipe, added: Encoder | None) -> dict[str, Encoder]:
    if recipe.is_public:
        tissue = dinov2.build_encoder(dinov2.download_weights())
        return {"tissue": tissue, **Model.shipped("anatomy").encoders}
    shipped = Model.shipped(PROSTATE.key).encoders
    own = {role: shipped[role] for role in ("tissue", "anatomy")}
    return own | {"added": added} if added else own


def _evaluate(
    study: Study, grader: ProstateGrader, recipe: Recipe, options: TrainingOptions, labels: str
) -> Evaluation:
    """Of the head alone. What the ensemble adds, if it joins, has its own table."""
    judged, means = [*study.deciding, *study.reserved], study.views.means
    opinions = {test.title: report.opinions_in(test, study, grader) for test in judged}
    scores = [
        report.scores_of(test, study.rows_of(test), test.probabilities(means), OPINION, labels)
        for test in [*study.left_out, study.folds, *study.reserved]
    ]
    return Evaluation(
        command=options.command,
        calls=report.calls_table(study, opinions, labels),
        gain=gain_table(study, rounds=recipe.rounds, seed=options.seed),
        scores=scores + ([] if recipe.is_public else [_shipped_scores(study, labels)]),
        tables=[
            report.carcinoma_table(study),
            report.status_table(study, opinions),
            *biopsy_tables(study, grader, rounds=recipe.rounds, seed=options.seed),
        ],
    )


def _shipped_scores(study: Study, labels: str) -> Scores:
    """On the same folds. Its encoders' features come first, before any added one's."""
    head, folds = ProstateGrader(Model.shipped(PROSTATE.key)).head, study.folds
    logits = head.logits(study.views.means[folds.indices, : len(head.weights)])
    rows = study.rows_of(folds)
    return report.scores_of(folds, rows, head.probabilities(logits), "The shipped model", labels)
