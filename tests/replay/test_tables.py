"""Spreadsheets, and the ways they spell times and ids."""

import io
from datetime import UTC, datetime

import openpyxl
import pytest

from model.errors import UserError
from tests.helpers import STORY, rows, run

TEXT = "Café “open”, said Zoë\nor not"
CLEAN = f'''id,parent_id,created_at,text
1,,2015-01-17T11:12:00Z,"{TEXT}"
2,1,2015-01-17T11:13:00Z,Source?
'''
WHEN = datetime(2015, 1, 17, 11, 12, tzinfo=UTC)
EXPECTED = [("1", "1", None, WHEN, TEXT), ("2", "1", "1", WHEN.replace(minute=13), "Source?")]


def told(posts):
    return [(p.id, p.thread_id, p.parent_id, p.created_at, p.text) for p in posts]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for sheet in sheets:
        page = book.create_sheet()
        for row in sheet:
            page.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def with_delimiter(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"{delimiter} said", ", said")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        with_delimiter("\t").encode("utf-16"),
        "sep=;\n" + with_delimiter(";") + ";;;\n\n",
        "Exported on Monday, by the desk\n,,,\n" + CLEAN,
        CLEAN.replace("id,parent_id,created_at,text", "Tweet ID, In Reply To ID ,DATE,Full Text"),
        CLEAN.replace("2,1,", "2,1.0,").replace("1,,", '"=""1""",NULL,'),
        CLEAN.replace("\n2,", "\nid,parent_id,created_at,text\n2,"),
        CLEAN.replace("created_at", "date,time").replace("7T", "7,").replace("Z,", ","),
        workbook(
            [["Read me"]],
            [
                ["Posts"],
                [],
                ["ID", "Parent ID", "Created", "Text"],
                [1, None, WHEN.replace(tzinfo=None), TEXT],
                [2, 1, "17/01/2015 11:13", "Source?"],
            ],
        ),
    ],
    ids=lambda _: "",
)
def test_table_as_people_save_it_reads_as_a_clean_one(read, saved):
    posts, report = read(saved)
    assert (told(posts), report.rejected) == (EXPECTED, 0)


@pytest.mark.parametrize(
    ("text", "encoding"), [("Мост рухнул", "cp1251"), ("انهار الجسر", "cp1256")]
)
def test_other_scripts_survive_excels_encodings(read, text, encoding):
    assert read(f"id,date,text\n1,2015-01-17,{text}".encode(encoding))[0][0].text == text


@pytest.mark.parametrize(
    "spelt",
    [
        "2015-01-17 11:12",
        "2015-01-17 12:12:00+01",
        "2015-01-17 11:12:00 UTC",
        "2015/01/17 11:12",
        "1421493120",
        "1421493120.0",
        "1421493120000",
        "42021.466666667",
        "201501171112",
        "17.01.2015 11.12",
        "17.01.2015 12.12 +01:00",
        "2015-01-17 11.12",
        "2015-01-17 11.12.00",
        "2015-01-17T11.12.00Z",
        "17 January 2015 at 11.12.00",
        "Sat Jan 17 06:12:00 -0500 2015",
        "Sat, 17 Jan 2015 11:12:00 GMT",
        "Sat Jan 17 2015 12:12:00 GMT+0100 (Central European Standard Time)",
        "January 17, 2015 at 6:12 AM EST",
        "17-Jan-15 11:12",
        "1/17/15 11:12 AM",
        "17/01/2015 13:12 +02:00",
        "17.01.2015, 11:12",
    ],
)
def test_every_spelling_of_a_time_is_the_same_time(read, spelt):
    assert read(f'id,date,text\n1,"{spelt}",a')[0][0].created_at == WHEN


def test_day_and_month_are_told_apart_by_the_file_or_a_flag_and_never_guessed(read):
    table = "id,date,text\n1,03/04/2025 12:30 AM,a\n"
    with pytest.raises(UserError, match=r"line 2.*4 March 2025 or 3 April 2025.*--date-order"):
        read(table)
    assert f"{read(table, date_order='dmy')[0][0].created_at:%b %d %H:%M}" == "Apr 03 00:30"
    assert read(table + "2,03/14/2025,b")[0][0].created_at.month == 3
    assert read(table + "2,14/03/2025,b")[0][0].created_at.month == 4
    with pytest.raises(UserError, match=r"line 4.*another order"):
        read(table + "2,14/03/2025,b\n3,03/14/2025,c")


def test_time_without_a_zone_is_in_the_one_given(read):
    posts, _ = read("id,date,text\n1,2015-01-17 12:12,a", timezone="Europe/Paris")
    assert posts[0].created_at == WHEN


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (
            "1.23E+18,,2015-01-17,a",
            "rounded the id to 1.23E+18. Export it as text, or pass --column",
        ),
        ("9,1234567890123456768.0,2015-01-17,a", "rounded the parent_id"),
        ("9,,1.42E+12,a", "was rounded by a spreadsheet"),
        ("9,,11:12,a", "lacks its day"),
        ("9,,Jan 17 2015 11:12 IST,a", "--timezone"),
        ("9,,2015-01-17,one, two", "more cells than columns"),
        ('9,,2015-01-17,"never closed', "a quote is not closed"),
    ],
)
def test_doubtful_row_is_rejected_with_its_cause_and_costs_no_other(read, caplog, row, reason):
    posts, report = read(CLEAN.replace("text\n", f"text\n{row}\n"))
    assert (told(posts), report.rejected) == (EXPECTED, 1)
    assert "line 2: " in caplog.text
    assert reason in caplog.text


@pytest.mark.parametrize("delimiter", ",;\t")
def test_file_that_stops_within_a_row_gives_no_half_post(read, caplog, delimiter):
    top = "id,date,text,author\n1,2015-01-17,whole,ann\n"
    posts, report = read(f"{top}2,2015-01-17,It is true".replace(",", delimiter))
    assert ([post.text for post in posts], report.rejected) == (["whole"], 1)
    assert "line 3: the file stops in the middle of a row" in caplog.text


@pytest.mark.parametrize(
    "rows",
    [
        "1,2015-01-17,a,ann\n2,2015-01-17,b\n",
        "1,2015-01-17,a,ann\n2,2015-01-17,b,",
        "1,2015-01-17,a\n2,2015-01-17,b",
        "1,2015-01-17,a,ann\n2,2015-01-17,b,bo\n\t",
        "1,2015-01-17,a,ann\n2,2015-01-17,b,bo\n,,",
    ],
)
def test_row_may_leave_out_its_empty_cells(read, rows):
    posts, report = read(f"id,date,text,author\n{rows}")
    assert ([post.text for post in posts], report.rejected) == (["a", "b"], 0)


def test_long_id_that_a_workbook_holds_as_a_number_is_rejected(read, caplog):
    _, report = read(workbook([["id", "date", "text"], [552783238415265793, "2015-01-17", "a"]]))
    assert report.rejected == 1
    assert "rounded the id" in caplog.text


def test_tsv_without_quoting_keeps_its_quotation_marks(read):
    texts = ['"Fake", he said', '"Never closed', 'closed here"', "plain"]
    table = "id\tdate\ttext\n" + "".join(f"{n}\t2015-01-17\t{t}\n" for n, t in enumerate(texts))
    assert [post.text for post in read(table)[0]] == texts


def test_unknown_column_is_named_with_the_flag_that_settles_it(read):
    table = CLEAN.replace("text", "Wording")
    with pytest.raises(
        UserError, match=r"no column for text among .*'Wording'.*--column text=NAME"
    ):
        read(table)
    assert told(read(table, column=["text=wording"])[0]) == EXPECTED


@pytest.mark.parametrize(
    "saved",
    [
        "title,id,body,timestamp\nA,s,b,1421493120",
        "ID,Link_ID,Title,Selftext,Created_UTC\ns,NA,A,b,1421493120",
        'id,parent_id,date,text\ns,0,1421493120,"A\nb"',
        '{"id": "s", "parent_id": NaN, "date": 1421493120, "text": "A\\nb"}',
        '{"id": {"0": "s"}, "date": {"0": 1421493120000}, "text": {"0": "A\\nb"}}',
    ],
)
def test_source_as_other_tools_export_it(read, saved):
    assert told(read(saved)[0]) == [("s", "s", None, WHEN, "A\nb")]


@pytest.mark.parametrize(
    ("column", "text"), [("parsed_created_at", "a & b > c"), ("edited_at", "a &amp; b &gt; c")]
)
def test_text_is_unescaped_in_twarcs_first_table_alone(read, column, text):
    table = f"id,created_at,{column},text\n1,1421493120,2015-01-17,a &amp; b &gt; c"
    assert read(table)[0][0].text == text


def test_half_an_emoji_in_a_cell_of_meta_is_replaced(read):
    (post,), _ = read('id\tdate\ttext\tmeta\n1\t2015-01-17\ta\t{"b": "\\ud83d"}')
    assert post.meta == {"b": "\ufffd"}


def test_header_of_very_many_columns_is_read_at_once(read):
    header = ",".join(map(str, range(80_000)))
    assert read(f"id,date,text,text,{header}\n1,2015-01-17,a,b\n")[0][0].text == "a"


def test_named_column_replaces_only_its_own_field_of_a_platforms_record(read):
    table = "id,link_id,parent_id,created_utc,Wording\nc,t3_s,t1_b,1421493120,a"
    assert told(read(table, column=["text=Wording"])[0]) == [("c", "s", "b", WHEN, "a")]


def test_one_id_for_two_posts_is_reported(read):
    assert read("id,date,text\n1,2015-01-17,a\n1,2015-01-18,b")[1].shared_ids == 1


def test_column_may_lie_inside_a_json_object(read):
    record = {"key": 1, "time": 1421493120, "text": "a", "user": {"name": "ana"}}
    (post,), _ = read([record], column=["id=key", "author=user.name"])
    assert (post.id, post.author) == ("1", "ana")


def test_our_own_csv_reads_back_as_the_same_posts(tmp_path):
    extra = '{"id": "x", "created_at": 1421493120, "text": "@a =1", "meta": {"b": null}}'
    table = run("convert", STORY, "-", "--format", "csv", input=extra).stdout
    assert rows(run("convert", "-", input=table)) == rows(run("convert", STORY, "-", input=extra))


@pytest.mark.parametrize(
    ("no", "yes"),
    [("No", "Yes"), ("f", "t"), ("0.0", "1.0"), ("FALSCH", "WAHR"), ("FAUX", "VRAI"), ("", "x")],
)
def test_only_a_yes_marks_a_repost(read, no, yes):
    posts, report = read(f"id,date,text,is_retweet\n1,2025-07-01,a,{no}\n2,2025-07-01,b,{yes}\n")
    assert ([post.id for post in posts], report.skipped["reposts"]) == (["1"], 1)


@pytest.mark.parametrize("blank", ["n/a", "<NA>", "none"])
def test_a_blank_as_programs_write_it_is_no_parent(read, blank):
    assert told(read(CLEAN.replace("1,,", f"1,{blank},"))[0]) == EXPECTED


@pytest.mark.parametrize(
    ("name", "day", "dialect"),
    [
        ("Post Date", "2015-01-17", {}),
        ("Day", "2015-01-17", {"column": ["created_at=Day"]}),
        ("Date", "42021", {}),
        ("Date", "2015-01-17 00:00:00", {}),
        ("Date", "2015-01-17 11:12:00", {}),
    ],
)
def test_a_column_of_clock_times_completes_the_day(read, name, day, dialect):
    (post,), _ = read(f"id,{name},Time,text\n1,{day},11:12,a\n", **dialect)
    assert post.created_at == WHEN
