"""The families of models that a grid can name."""

from importlib import import_module

from models.config import ModelConfig

FAMILIES = {
    "vgnsl": "models.vgnsl.config:VGNSLConfig",
    "baseline": "models.baselines.config:BaselineConfig",
    "pcfg": "models.pcfg.config:PCFGConfig",
    "onlstm": "models.onlstm.config:ONLSTMConfig",
    "simclr": "models.scan.config:SimCLRConfig",
    "scan": "models.scan.config:SCANConfig",
    "vision_pcfg": "models.vlgrammar.config:VisionPCFGConfig",
    "vlgrammar": "models.vlgrammar.config:VLGrammarConfig",
    "retrieval": "models.vlgrammar.config:RetrievalConfig",
}


def config_class(family: str) -> type[ModelConfig]:
    module, _, name = FAMILIES[family].partition(":")
    found: type[ModelConfig] = getattr(import_module(module), name)
    return found
