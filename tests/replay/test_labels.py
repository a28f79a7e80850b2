import pytest

from model.errors import UserError
from replay.labels import read_labels

ID = 552783238415265793


@pytest.mark.parametrize(
    "saved",
    [
        f"thread_id,label\n{ID},true\nb,non-rumour\n".encode(),
        f"Our checks;\r\n\r\nThread ID;Label\r\n{ID};TRUE\r\n;\r\n b ;Non-Rumor\r\n".encode(
            "utf-8-sig"
        ),
        f"label\tthread_id\tevent\ntrue\t{ID}\t\nnonrumour\tb\t".encode("utf-16"),
        f'{{"thread_id":{ID},"label":true}}\n{{"thread_id":"b","label":"non-rumour"}}'.encode(),
        f'{{\n "{ID}": "true",\n "b": "non-rumour"\n}}\n'.encode(),
    ],
)
def test_labels_as_people_save_them(tmp_path, saved):
    (tmp_path / "labels").write_bytes(saved)
    assert read_labels(tmp_path / "labels") == {str(ID): ("true", None), "b": (None, None)}


@pytest.mark.parametrize(
    ("saved", "reason"),
    [
        ("thread_id,label\na,maybe", "line 2: 'maybe' is not true, false"),
        ("thread_id,label\na,true?", "line 2: 'true.' is not true, false"),
        ("thread_id,label\na,!true", "line 2: '!true' is not true, false"),
        ("thread_id,label\na,", "line 2: '' is not true, false"),
        ("thread_id,label\n5.53E+17,true", "line 2: a spreadsheet has rounded"),
        ("thread_id,label\na,true\na,false", "line 3: thread a already has another label"),
        ("thread_id,verdict\na,true", "needs a thread_id and a label"),
        ("a,true", "no line names the columns"),
        ('{"thread_id": "a", "label": "true"}\n{oops', "line 2"),
    ],
)
def test_doubtful_label_is_an_error_that_names_its_line(tmp_path, saved, reason):
    (tmp_path / "labels").write_text(saved)
    with pytest.raises(UserError, match=reason):
        read_labels(tmp_path / "labels")
