"""`protocol=`: one setting that stands for several."""

from orchestrator.spec.values import Given, Values

# The protocol of Zhao and Titov (2020), which papers on MSCOCO have followed since. The grammars' optimiser, batches
# and vocabulary are that protocol's by default.
PROTOCOLS = {
    "field": {
        "tokens": "words",
        "train.max_length": "40",
        "selection.by": "likelihood",
        "scoring.convention": "pcfg",
        "scoring.punctuation": "drop",
        "scoring.labels": "field",
        "scoring.short": "10",
    }
}


def with_protocol(values: Values, name: object) -> Values:
    """Add a protocol's settings to those of the file or command line that names it. The ones given there win."""
    if "protocol" not in values:
        return values
    origin = f"protocol={name}"
    return {key: Given(value, origin) for key, value in PROTOCOLS.get(str(name).lower(), {}).items()} | values
