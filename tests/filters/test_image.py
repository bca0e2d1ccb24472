import base64
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageOps
from PIL.ImageFilter import GaussianBlur
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from filters.archive import pack, unpack
from filters.errors import InputError
from filters.image.filter import ImageFilter
from filters.image.learning import learn_image
from filters.image.model import ImageModel
from filters.image.settings import ImageSettings
from filters.image.source import ImageFault, image_content
from filters.learning import learn_gate
from filters.records import Records
from filters.settings import Columns, parse
from tests.support.pages import SIZE, encoded, file_of, invoice


def scans(*values):
    return Records({"scan": list(values)}, len(values))


@pytest.fixture(scope="module")
def learned():
    return learn_image("scan", scans(*(encoded(invoice(seed)) for seed in range(80))), None, Path())


@pytest.fixture
def build(learned, tmp_path):
    settings, model, *_ = learned
    stored = unpack(pack(model), ImageModel)
    return lambda **edits: ImageFilter("scan", settings.model_copy(update=edits), stored, tmp_path)


def reasons(image_filter, value):
    return {reason.assumption: reason.message for reason in image_filter.judge(scans(value)).reasons.get(0, [])}


def test_fresh_pages_pass_and_look_like_the_held_out_reference(learned, build):
    fresh, held_out = build().judge(scans(*(encoded(invoice(seed)) for seed in range(100, 160)))), learned[2]
    assert fresh.fit.all()
    assert abs(fresh.novelty.mean() - held_out.novelty.mean()) < 0.5
    assert [signal.name for signal in fresh.signals] == [signal.name for signal in held_out.signals]


@pytest.mark.parametrize(
    ("assumption", "value"),
    [
        ("format", encoded(invoice(1), "JPEG")),
        ("size", encoded(invoice(1).resize((150, 212)))),
        ("blank", encoded(Image.new("L", SIZE, 240))),
        ("blank", encoded(Image.fromarray(np.random.default_rng(0).normal(230, 5, SIZE[::-1]).astype(np.uint8)))),
        ("blank", encoded(Image.linear_gradient("L").resize(SIZE))),
        ("blank", encoded(Image.new("RGB", (1, 1)))),
        ("blurred", encoded(invoice(1).filter(GaussianBlur(1.5)))),
        ("blurred", encoded(invoice(1).filter(GaussianBlur((3, 0))))),
        ("unlike", encoded(ImageOps.invert(invoice(1)))),
    ],
    ids=lambda value: value[:10],
)
def test_each_fault_is_named(build, assumption, value):
    assert assumption in reasons(build(), value)


@pytest.mark.parametrize(
    ("size", "enough"), [((2480, 3508), True), ((3508, 2480), True), ((2479, 3508), False), ((3507, 2480), False)]
)
def test_resolution_on_paper_holds_either_way_up(build, size, enough):
    found = reasons(build(paper="A4", min_dpi=300), encoded(Image.new("1", size)))
    assert ("dpi" not in found) == enough
    assert enough or "2480 x 3508" in found["dpi"]


def test_every_way_to_send_one_page_gives_one_verdict(build, tmp_path):
    page = invoice(500)
    content = file_of(page)
    (tmp_path / "scans" / "2026").mkdir(parents=True)
    for name in ("2026/page.png", "0a1b2c3d"):
        (tmp_path / "scans" / name).write_bytes(content)
    turned = Image.Exif()
    turned[0x0112] = 6  # to be shown a quarter turn clockwise
    values = [
        encoded(content),
        content,
        f"data:image/png;base64,{encoded(content)}",
        base64.encodebytes(content).decode(),
        base64.urlsafe_b64encode(content).decode().rstrip("="),
        "2026/page.png",
        "0a1b2c3d",
        str(tmp_path / "scans" / "2026" / "page.png"),
        encoded(page.convert("RGBA")),
        encoded(Image.fromarray(np.asarray(page.convert("L"), np.uint16) * 257)),
        encoded(page.rotate(90, expand=True), exif=turned),
    ]
    verdicts = build(folder="scans").judge(scans(*values))
    assert verdicts.fit.all()
    assert verdicts.novelty == pytest.approx(verdicts.novelty[0], abs=0.05)


def test_a_path_cannot_leave_the_folder(build, tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans-private").mkdir()
    private = tmp_path / "scans-private" / "page.png"
    invoice(1).save(private)
    (tmp_path / "scans" / "link.png").symlink_to(private)
    os.mkfifo(tmp_path / "scans" / "pipe.png")
    for value in ("../scans-private/page.png", str(private), "link.png", "pipe.png", "absent.png", "."):
        assert "outside the image folder" in reasons(build(folder="scans"), value)["readable_image"]
    assert "no image folder" in reasons(build(), str(private))["readable_image"]


def png_that_claims(width, height):
    small, header = file_of(invoice(1)), b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("cause", "value"),
    [
        ("never fetched", "https://scans.invalid/page.png"),
        ("never fetched", "file:///page.png"),
        ("neither valid base64", "not an image!"),
        ("neither valid base64", "\udc80é"),
        ("neither valid base64", {"pixels": [1, 2]}),
        ("cannot be read", "a\0.png"),
        ("none of the formats", encoded(b"<svg xmlns='http://www.w3.org/2000/svg'/>")),
        ("none of the formats", encoded(invoice(1), "EPS")),
        ("corrupt PNG", encoded(file_of(invoice(1))[:600])),
        ("corrupt JPEG", encoded(file_of(invoice(1), "JPEG")[:3000])),
        ("decompression bomb", encoded(png_that_claims(1, 1_000_000))),
        ("decompression bomb", encoded(png_that_claims(5_000, 5_000))),
        ("decompression bomb", encoded(png_that_claims(10_000, 10_000))),
        ("decompression bomb", encoded(png_that_claims(100_000, 100_000))),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_a_bad_value_is_unfit_with_its_cause_and_spares_its_neighbours(build, cause, value):
    verdicts = build(folder=".").judge(scans(encoded(invoice(1)), value, None))
    assert verdicts.fit.tolist() == [True, False, True]
    assert cause in verdicts.reasons[1][0].message
    assert np.isfinite(verdicts.novelty).all()


def test_pixels_are_bounded_without_size_rules_too(build):
    unbounded = build(short_side=None, long_side=None)
    assert "at most 50,000,000" in reasons(unbounded, encoded(png_that_claims(8_000, 8_000)))["readable_image"]


def test_too_many_bytes_are_refused_unread(build, tmp_path):
    with (tmp_path / "huge.png").open("wb") as sparse:
        sparse.truncate(10**10)
    assert "10,000,000,000 bytes" in reasons(build(folder="."), "huge.png")["readable_image"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP"])
def test_damaged_files_never_raise(build, kind):
    random, content = np.random.default_rng(0), np.frombuffer(file_of(invoice(1).resize((30, 40)), kind), np.uint8)
    damaged = np.tile(content, (40, 1))
    damaged[np.arange(40)[:, None], random.integers(min(len(content), 150), size=(40, 2))] = random.integers(
        256, size=(40, 2)
    )
    verdicts = build().judge(scans(*(encoded(row.tobytes()) for row in damaged)))
    assert any(finding.assumption == "readable_image" for finding in verdicts.findings)
    assert np.isfinite(verdicts.novelty).all()


@pytest.mark.parametrize("stamp", ["red", "black"])
def test_a_classifier_finds_stamps_in_the_points(build, stamp):
    stamped = np.arange(60) % 2
    points = build().embed(
        scans(*(encoded(invoice(200 + row, stamp if has else None)) for row, has in enumerate(stamped)))
    )
    assert cross_val_score(LogisticRegression(), points, stamped).mean() > 0.9


def test_pages_get_a_type_from_the_bytes_that_browsers_show():
    jpeg = file_of(invoice(1), "JPEG")
    assert image_content(f"data:text/html;base64,{encoded(jpeg)}", None) == (jpeg, "image/jpeg")
    content, media_type = image_content(encoded(invoice(1), "TIFF"), None)
    assert (content[:4], media_type) == (b"\x89PNG", "image/png")
    with pytest.raises(ImageFault):
        image_content(encoded(b"<script></script>"), None)


def test_learning_keeps_the_users_rules_and_says_what_it_lacks():
    given = ImageSettings(formats=["PNG", "TIFF"], min_sharpness=0)
    settings, _, verdicts, notes = learn_image("scan", scans(encoded(invoice(1)), "broken!", None), given, Path())
    assert (settings.formats, settings.min_sharpness) == (["PNG", "TIFF"], 0)
    assert settings.short_side[0] < SIZE[0] < settings.short_side[1]
    assert verdicts.fit.tolist() == [True, False, True]
    assert "1 of the reference's images cannot be read" in " ".join(notes)
    assert "fewer than 20" in " ".join(notes)
    assert learn_image("scan", scans(None, None), None, Path())[2].fit.all()
    with pytest.raises(InputError, match="no image folder"):
        learn_image("scan", scans("page.png"), None, Path())


@pytest.mark.parametrize("given", [{"paper": "A4"}, {"min_dpi": 300}, {"short_side": [9, 1]}, {"formats": ["SVG"]}])
def test_rules_that_cannot_hold_are_refused(given):
    with pytest.raises(InputError, match=next(iter(given))):
        parse(ImageSettings, given, "driftgate.yaml")


def test_images_by_path_through_the_commands(empty_folder):
    (empty_folder.path / "scans").mkdir()
    pages = [*map(invoice, range(41)), invoice(41).filter(GaussianBlur(2))]
    for number, page in enumerate(pages):
        page.save(empty_folder.path / "scans" / f"{number}.png")
    records = pl.DataFrame({"scan": [f"{number}.png" for number in range(len(pages))]})
    empty_folder.run("init", empty_folder.save(records[:40]), "--image", "scan", "--image-folder", "scans")
    clean, blurred = empty_folder.run("check", empty_folder.save(records[40:]), "--json", code=1).of_type("verdict")
    assert clean["fit"]
    assert "blurred" in [reason["assumption"] for reason in blurred["reasons"]]


def test_a_kind_in_the_ground_truth_is_no_longer_unlike(monkeypatch):
    def inverted(seeds):
        return [encoded(ImageOps.invert(invoice(seed))) for seed in seeds]

    def unlike(learned, values):
        verdicts = ImageFilter("scan", ImageSettings(), learned.model.media.images["scan"], Path()).judge(
            scans(*values)
        )
        return sum(len(finding.rows) for finding in verdicts.findings if finding.assumption == "unlike")

    monkeypatch.setattr("filters.image.learning.MOST_EXAMPLES", 40)
    monkeypatch.setattr("filters.image.learning.LATEST_EXAMPLES", 21)
    usual = [encoded(invoice(seed)) for seed in range(70)]
    truth = scans(*usual, *inverted(range(100, 120)), "broken!")
    before, after = (
        learn_gate(scans(*usual[:30]), ["scan"], Columns(), image=["scan"], ground_truth=given, folder=Path())
        for given in (None, truth)
    )
    assert (unlike(before, inverted(range(200, 205))), unlike(after, inverted(range(200, 205)))) == (5, 0)
    assert unlike(after, [encoded(invoice(300).rotate(90).convert("L").point(lambda level: level // 2))]) == 1
    assert "30 from the reference and 39 more from the ground truth" in " ".join(after.notes)
    assert "1 of the ground truth's images cannot be read" in " ".join(after.notes)
    assert abs(after.verdicts.novelty.mean()) < 0.01  # the reference's copies in it do not flatter the reference
