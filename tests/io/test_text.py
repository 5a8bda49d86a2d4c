import numpy as np
import pytest

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io import read_cloud
from tests.io.formats import random_cloud

XYZ, RGB = random_cloud(count=60)
ROWS = [[*(f"{value:.3f}" for value in xyz), *map(str, rgb)] for xyz, rgb in zip(XYZ, RGB, strict=True)]
HEADERS = [
    ["x", "y", "z", "r", "g", "b"],
    ["//X", "Y", "Z", "Red", "Green", "Blue"],
    ["X (m)", "Y (m)", "Z (m)", *"RGB"],
]


def saved(random):
    """The rows, under a random choice of the habits of people and programs."""

    def maybe(chance=0.35):
        return random.random() < chance

    separator = random.choice([" ", "  ", "\t", ",", ", ", ";", "|"])
    rows = [[cell.replace(".", ",") for cell in row] for row in ROWS] if separator in ";\t" and maybe() else ROWS
    rows = [HEADERS[random.integers(3)]] * maybe(0.5) + rows
    if separator in ",;" and maybe():
        rows = [[f'"{cell}"' for cell in row] for row in rows]
    end = separator * maybe(0.2)
    lines = [separator.join(row) + end for row in rows]
    for extra in ["", "   ", "# a remark, with 1 2 3", separator * 5]:
        if maybe():
            lines.insert(random.integers(len(lines) + 1), extra)
    lines = ["Scan of room 12"] * maybe() + [str(len(ROWS))] * maybe() + lines + [""] * maybe(0.7)
    return "\ufeff" * maybe() + random.choice(["\n", "\r\n", "\r"]).join(lines)


def test_text_as_people_save_it_reads_as_the_clean_file(tmp_path):
    for seed in range(400):
        random = np.random.default_rng(seed)
        path = tmp_path / f"a.{random.choice(['txt', 'CSV', 'xyz', 'Pts'])}"
        path.write_bytes(saved(random).encode())
        scan = read_cloud(path)
        assert np.array_equal(scan.xyz, XYZ) and np.allclose(scan.rgb, RGB / 255), seed


def test_a_header_orders_the_columns(tmp_path):
    lines = ["name,B,G,R,id,Z,Y,X", *(",".join(["p", *row[:2:-1], "7", *row[2::-1]]) for row in ROWS)]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    scan = read_cloud(tmp_path / "a.csv")
    assert np.array_equal(scan.xyz, XYZ) and np.allclose(scan.rgb, RGB / 255)


@pytest.mark.parametrize(
    "row",
    ['"1,200.5",\N{MINUS SIGN}2.5,3', "1.200,5;-2,5;3", "1 200,5\t-2,5\t3", '"1200,5","-2,5",3', "1'200.5;-2.5;3"],
)
def test_a_spreadsheets_numbers_are_read(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"{row}\n{row}\n", "utf-8")
    assert read_cloud(tmp_path / "a.csv").xyz.tolist() == [[1200.5, -2.5, 3]] * 2


def test_a_missing_value_keeps_its_row(tmp_path):
    (tmp_path / "a.csv").write_text("1,2,3\n#VALUE!,nan,n/a\n4,,6\n7,8,9\n")
    assert np.isfinite(read_cloud(tmp_path / "a.csv").xyz).all(1).tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3\n4 5 6\n7 8", "line 3"),
        ("1 2 3\n4 five 6\n7 8 9", "line 2"),
        ('"1,200",2.5,3.5,9,9,9\n', "unclear"),
        ("5\n1 2 3\n4 5 6\n", "2 of the 5 points"),
        ("Dear reader,\nthis is no cloud.\n", "no line of three numbers"),
        ("".join(f"{number} 0.5 0.2 0.1\n" for number in range(9)), "--columns"),
    ],
)
def test_what_is_damaged_or_ambiguous_is_named(tmp_path, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(UserError, match=message):
        read_cloud(tmp_path / "a.txt")
