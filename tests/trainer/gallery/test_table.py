import pytest

from edge_agent.errors import FalcnError
from trainer.gallery.table import read_table

FOLDERS = {"a/1.jpg": "a", "a/2.jpg": "a", "b/1.jpg": "b"}


def read(folder, text, encoding="utf-8"):
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    return read_table(folder / "labels.csv", FOLDERS)


@pytest.mark.parametrize(
    "text",
    [
        'image,label,price\na/1.jpg,café,"1,50"\n2.jpg,café,\n',
        "\ufeffFile;Label;price\r\na\\1.jpg; café ;1,50\r\n;;\r\n./a/2.jpg;cafe\u0301;1,50\r\n",
        "Our shelf\n\nlabel\timage\tprice\t\ncafé\ta/1.jpg\t1,50\t\ncafé\ta/2.jpg\n",
        "sep=;\rimage;label;price\ra/1.jpg;café;1,50\r2.jpg;café;\r",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tables_as_they_are_saved(tmp_path, text, encoding):
    found = read(tmp_path, text.lstrip("\ufeff") if encoding == "utf-16" else text, encoding)
    assert found == ({"a/1.jpg": "café", "a/2.jpg": "café", "b/1.jpg": "b"}, {"café": {"price": "1,50"}})


def test_a_pasted_space_makes_no_second_label(tmp_path):
    labels = read(tmp_path, "image,label\n2.jpg,oat\u00a0milk\nb/1.jpg,oat  milk")[0]
    assert labels["a/2.jpg"] == labels["b/1.jpg"] == "oat milk"


def test_without_images_it_describes_the_folders_labels(tmp_path):
    assert read(tmp_path, "label,SKU\nb,007\n") == (FOLDERS, {"b": {"SKU": "007"}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,name\n2.jpg,x", "no column named 'label'"),
        ("image,label\n1.jpg,x", "line 2: '1.jpg' could be a/1.jpg or b/1.jpg"),
        ("image,label\n9.jpg,x", "line 2: '9.jpg' is not in the gallery"),
        ("image,label\n2.jpg,x\n2.jpg,y", "line 3: '2.jpg' is already labelled 'x'"),
        ("image,label,price\n2.jpg,x,1\nb/1.jpg,x,2", "line 3: price of 'x' is '2' here, but '1'"),
        ("image,label,price\n2.jpg,x,1,50", "line 2: the row has more cells"),
        ('image,label\n2.jpg,"x\nb/1.jpg,y\n', "unexpected end of data"),
        ("image,label\n", "no rows"),
        ("label,price\nc,1", "no photo has the label 'c'"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(FalcnError, match=cause):
        read(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(FalcnError, match="CSV UTF-8"):
        read(tmp_path, "image,label\n2.jpg,café", "cp1252")


@pytest.mark.parametrize("label", ["oat  milk", "oat\u3000milk"])
def test_a_folder_with_odd_spaces_keeps_its_label(tmp_path, label):
    (path := tmp_path / "labels.csv").write_text(f"image,label,price\n,{label},1\n2.jpg,oat milk,", "utf-8")
    labels, details = read_table(path, {"a/1.jpg": label, "2.jpg": None})
    assert (set(labels.values()), details) == ({label}, {label: {"price": "1"}})
