import pytest

from filters.wording import counted


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ((0, "label"), "0 labels"),
        ((1, "label"), "1 label"),
        ((1.2, "label"), "1 label"),
        ((1_001, "class"), "1,001 classes"),
        ((1, "label is", "labels are"), "1 label is"),
        ((2, "label is", "labels are"), "2 labels are"),
    ],
)
def test_words_agree_with_their_number(given, said):
    assert counted(*given) == said
