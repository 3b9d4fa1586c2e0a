"""Split text into the tokens that PartIt's gold spans assume."""

import re


def tokenise(text: str) -> list[str]:
    spaced = re.sub(r"[,:;]", r" \g<0> ", text.replace(".", "").replace("/", " "))
    return re.sub(r"['\"]", r" \g<0>", spaced).split()
