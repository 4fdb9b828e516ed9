"""The figures of García et al. 2021, to stand beside ours."""

from urolens.pipeline.evaluation import Table
from urolens.pipeline.organs import BLADDER

RATE_COLUMNS = ["Sensitivity", "Specificity", "F-score", "Accuracy, one against the rest"]
PER_CLASS_COLUMNS = ["Class", "Method", *RATE_COLUMNS]
AVERAGE_COLUMNS = ["Average", "Method", *RATE_COLUMNS, "AUC of hard labels"]
SOURCE = (
    "Published by García et al. 2021 on other data: 2,995 private patches of bladder cancer, "
    "labelled by an expert, which are also the patches that the models trained on."
)

_PER_CLASS = (
    {
        "AE+k-means": (0.9345, 0.9870, 0.9475, 0.9736),
        "rDEC": (1.0, 0.9319, 0.9094, 0.9492),
        "rDCEC": (1.0, 0.9780, 0.9689, 0.9836),
        "DCEAC": (0.9987, 0.9978, 0.9961, 0.9980),
    },
    {
        "AE+k-means": (0.5020, 0.7659, 0.5754, 0.6364),
        "rDEC": (0.8082, 0.8262, 0.8129, 0.8174),
        "rDCEC": (0.8952, 0.7862, 0.8458, 0.8397),
        "DCEAC": (0.9041, 0.8118, 0.8613, 0.8571),
    },
    {
        "AE+k-means": (0.5105, 0.6556, 0.4052, 0.6187),
        "rDEC": (0.4659, 0.8782, 0.5112, 0.7733),
        "rDCEC": (0.5105, 0.9319, 0.5971, 0.8247),
        "DCEAC": (0.6168, 0.9364, 0.6841, 0.8551),
    },
)
_AVERAGES = {
    "Micro": {
        "AE+k-means": (0.6144, 0.8072, 0.6144, 0.7429, 0.7259),
        "rDEC": (0.7699, 0.8850, 0.7699, 0.8466, 0.8184),
        "rDCEC": (0.8240, 0.9120, 0.8240, 0.8827, 0.8503),
        "DCEAC": (0.8551, 0.9275, 0.8551, 0.9034, 0.8776),
    },
    "Macro": {
        "AE+k-means": (0.6490, 0.8028, 0.6427, 0.7429, 0.7259),
        "rDEC": (0.7580, 0.8788, 0.7445, 0.8466, 0.8184),
        "rDCEC": (0.8019, 0.8987, 0.8039, 0.8827, 0.8503),
        "DCEAC": (0.8399, 0.9153, 0.8472, 0.9034, 0.8776),
    },
}

PUBLISHED_TABLES = [
    Table(
        title="The paper's results per class",
        method=f"{SOURCE} Its Table 1.",
        role="published",
        columns=PER_CLASS_COLUMNS,
        rows=[
            [pattern.name, method, *rates]
            for pattern, by_method in zip(BLADDER.patterns, _PER_CLASS, strict=True)
            for method, rates in by_method.items()
        ],
    ),
    Table(
        title="The paper's averages",
        method=f"{SOURCE} Its Table 2. Its accuracy is the mean of one class against the rest; "
        "plain agreement is the micro sensitivity. Its micro AUC repeats the macro one.",
        role="published",
        columns=AVERAGE_COLUMNS,
        rows=[
            [average, method, *rates]
            for average, by_method in _AVERAGES.items()
            for method, rates in by_method.items()
        ],
    ),
]
