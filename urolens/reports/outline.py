"""What a report says, apart from how it is laid out. Every renderer draws from this alone."""

import io
import re
import unicodedata
from datetime import date
from typing import Annotated, Self

from PIL import Image
from pydantic import AfterValidator, BaseModel, Field

from urolens.pipeline.summary import RESEARCH_NOTICE

UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
SCORE = re.compile(r"(?<![\d\u200e])\d+ ?\+ ?\d+")
LEFT_TO_RIGHT_MARK = "\u200e"


def starts_right_to_left(text: str) -> bool:
    """By its first letter, as Unicode decides the direction of a paragraph."""
    letters = (unicodedata.bidirectional(letter) for letter in text if letter.isalpha())
    return next(letters, "L") in ("R", "AL")


def keep_scores_in_order(text: str) -> str:
    """Among Arabic letters 4+3 would be set as 3+4, which is another grade group."""
    has_rtl = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return SCORE.sub(rf"{LEFT_TO_RIGHT_MARK}\g<0>", text) if has_rtl else text


def _printable(text: str) -> str:
    lines = text.replace("\t", " ").splitlines()
    return keep_scores_in_order(UNPRINTABLE.sub("", "\n".join(lines)))


Text = Annotated[str, AfterValidator(_printable)]


class Line(BaseModel):
    text: Text
    label: Text = ""
    """Set in bold before the text."""


class Passage(BaseModel):
    title: Text
    headline: Text = ""
    lines: list[Line] = []
    colour: str = ""
    """Of the pattern that the headline names."""

    @classmethod
    def of(cls, title: str, text: str) -> Self:
        """Free text, a paragraph for each of its lines."""
        return cls(title=title, lines=[Line(text=one) for one in text.splitlines() if one.strip()])


class Grid(BaseModel):
    title: Text
    columns: list[Text]
    rows: list[list[Text]]
    note: Text = ""


class Picture(BaseModel):
    content: bytes = Field(exclude=True, repr=False)
    """JPEG or PNG, its scale bar and legend included."""
    caption: Text = ""
    trees: str = Field(default="", exclude=True, repr=False)
    """The same as a Plotly figure in JSON, for a renderer that can keep it interactive."""

    @property
    def aspect(self) -> float:
        """Width over height."""
        width, height = Image.open(io.BytesIO(self.content)).size
        return width / height


Block = Passage | Grid


class Section(BaseModel):
    """One image of a case, or one result of an evaluation."""

    heading: Text = ""
    cards: list[Passage] = []
    """What is read first, each in a frame of its own."""
    pictures: list[Picture] = []
    details: list[Block] = []


class FrontPage(BaseModel):
    """What a chapter opens with, on one page wherever it fits."""

    heading: Text = ""
    headline: Text = ""
    second_opinion: Text = ""
    table: Grid | None = None
    cards: list[Passage] = []


class Chapter(BaseModel):
    title: Text
    front_pages: list[FrontPage] = []
    sections: list[Section]


class Report(BaseModel):
    title: Text
    subtitle: Text = Field(
        default_factory=lambda: "UroLens, {0.day} {0:%B %Y}".format(date.today())
    )
    notice: Text = RESEARCH_NOTICE
    contents: Grid | None = None
    chapters: list[Chapter]

    @property
    def is_one_case(self) -> bool:
        """Its front page then stands in for a cover."""
        first = self.chapters[0]
        return not self.contents and first.title == self.title and bool(first.front_pages)
