"""Copies of the shipped models, changed in one respect."""

from pydantic import RootModel

from urolens.pipeline.models import Model, describe_model, write_model


def changed_model(task, folder, *, settings=(), **changes):
    shipped = Model.shipped(task)
    parts = shipped.manifest.model_dump(include={"classes", "um_per_px", "field_px"})
    parts |= {"encoders": shipped.encoders, "head": shipped.head} | changes
    settings = RootModel[dict](shipped.manifest.settings | dict(settings))
    write_model(folder, settings=settings, **parts)
    describe_model(folder, shipped.card, shipped.evaluation)
    return folder


def softened_model(folder):
    """The bladder model, less sure of everything."""
    head = Model.shipped("bladder").head
    return changed_model("bladder", folder, head=head | {"temperature": 3 * head["temperature"]})
