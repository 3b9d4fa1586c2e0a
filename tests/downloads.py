"""Fetch the pretrained models that the tests use, since the tests have no network: `python -m tests.downloads`."""

import sys

from huggingface_hub import hf_hub_download, try_to_load_from_cache

FILES = {
    "google-bert/bert-base-uncased": [
        "config.json",
        "tokenizer_config.json",
        "tokenizer.json",
        "vocab.txt",
        "model.safetensors",
    ],
    "microsoft/resnet-50": ["config.json", "preprocessor_config.json", "model.safetensors"],
    "google-t5/t5-small": ["config.json", "tokenizer_config.json", "tokenizer.json", "spiece.model"],
}


def main():
    for model, names in FILES.items():
        try:
            for name in names:
                if not try_to_load_from_cache(model, name):
                    hf_hub_download(model, name)
        except OSError as error:
            print(f"{model} cannot be downloaded, so the tests that need it will skip: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
