from data_pipelines.sources.gold import Gold
from data_pipelines.trees import Tree
from orchestrator.evaluation.labels import labels_to_show, labels_to_store
from orchestrator.spec.conventions import COMMONEST, FIELD, FIELD_LABELS, LABELS
from orchestrator.spec.load import load_spec


def gold_with(*labels):
    """Gold in which each label is commoner than the next, under a root that is commonest of all."""
    spans = [label for place, label in enumerate(labels) for _ in range(len(labels) - place)]
    return Gold([Tree(["a", "b", "c"], [(0, 2, label), (0, 3, "S")]) for label in spans], "")


def test_the_commonest_labels_are_shown_and_the_usual_ones_are_still_stored():
    gold = gold_with("PP", "=1+1", "SEEDS", "IP", "NP", "CP", "PRN")
    assert labels_to_show([COMMONEST], gold) == ["PP", "IP", "NP", "CP"]
    assert labels_to_store([COMMONEST], gold) == ["PP", "IP", "NP", "CP", "VP", "ADJP"]
    assert labels_to_show([COMMONEST], None) == labels_to_show([COMMONEST], gold_with("")) == list(LABELS)


def test_the_fields_columns_give_way_only_where_the_gold_lacks_them():
    assert labels_to_show([FIELD], gold_with("QP", *reversed(FIELD_LABELS))) == list(FIELD_LABELS)
    assert labels_to_show([FIELD], gold_with("PP", "IP")) == ["PP", "IP"]
    assert set(labels_to_store([FIELD], gold_with("PP", "IP"))) == {"IP", *FIELD_LABELS}


def test_the_papers_grids_keep_their_columns():
    assert load_spec(["grid=table5"]).settings.scoring.labels == LABELS
    assert load_spec(["grid=vcpcfg"]).settings.scoring.labels == FIELD_LABELS
