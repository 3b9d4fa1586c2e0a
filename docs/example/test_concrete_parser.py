from models.contract import check_model


def test_the_contract():
    check_model("concrete")
