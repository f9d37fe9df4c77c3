import contextlib
import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags
from PIL import Image as Pillow

from recognd.capture.folders import files_in, people_in
from recognd.capture.photos import MAX_BYTES, WORKING_SIDE, Limits, NotAPhoto, load_photo
from recognd.protocol.errors import RecogndError
from recognd.vision.quality import enrolment_flaw
from recognd.vision.samples import sample_photo
from tests.bridges.web.callers import Caller
from tests.bridges.web.console import Console
from tests.vision.scenes import likeness

HEIC = Path(__file__).parent / "data" / "sample.heic"
CLEAN = sample_photo(1, 1)
TINTED = (CLEAN * (0.7, 0.85, 1.0)).astype(np.uint8)
PHOTO = Pillow.fromarray(TINTED[..., ::-1])
GREY = Pillow.fromarray(CLEAN[..., 0])
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def encode(photo, kind, **options):
    file = io.BytesIO()
    photo.save(file, kind, **options)
    return file.getvalue()


def assert_enrols_as(finder, source, expected):
    image, _ = load_photo(source)
    assert image.shape == expected.shape
    assert np.abs(image.astype(int) - expected).mean() < 4
    (face,) = finder.in_photo(image)
    assert enrolment_flaw(face) is None
    assert likeness(face, finder.in_photo(expected)[0]) > 0.85


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_upright(finder, kind, orientation):
    exif = Pillow.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Pillow.fromarray(STORED[orientation](np.asarray(PHOTO)))
    quality = {} if kind == "TIFF" else {"quality": 92}
    assert_enrols_as(finder, encode(stored, kind, exif=exif, **quality), TINTED)


def test_a_photo_of_48_megapixels(finder):
    large = Pillow.new("RGB", (8000, 6000), (60, 60, 60))
    large.paste(PHOTO.resize((92 * 15, 112 * 15), Pillow.Resampling.BICUBIC), (4000, 2000))
    image, reduction = load_photo(encode(large, "JPEG"))
    (face,) = finder.in_photo(image)
    assert enrolment_flaw(face) is None
    (small,) = finder.in_photo(TINTED)
    expected = small.detection.landmarks * 15 + (4000, 2000)
    np.testing.assert_allclose(face.detection.landmarks * reduction, expected, atol=60)


@pytest.mark.parametrize("person", [1, 3, 5, 12])
def test_a_face_that_fills_the_frame(finder, person):
    close = cv2.resize(sample_photo(person, 1)[22:, 6:86], None, None, 25, 25, cv2.INTER_CUBIC)
    (face,) = finder.in_photo(load_photo(encode(Pillow.fromarray(close), "JPEG"))[0])
    assert enrolment_flaw(face) is None


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize(
    ("name", "photo", "expected"),
    [
        ("capitals.JPG", PHOTO, TINTED),
        ("cmyk.jpg", PHOTO.convert("CMYK"), TINTED),
        ("grey.jpg", GREY, CLEAN),
        ("alpha.png", PHOTO.convert("RGBA"), TINTED),
        ("grey-alpha.png", GREY.convert("LA"), CLEAN),
        ("palette.png", PHOTO.quantize(), TINTED),
        ("palette-alpha.png", PHOTO.convert("RGBA").quantize(), TINTED),
        ("palette.gif", PHOTO.quantize(), TINTED),
        *[
            (f"16-bit.{suffix}", Pillow.fromarray(CLEAN[..., 0] * np.uint16(257)), CLEAN)
            for suffix in ("png", "tiff", "pgm")
        ],
        *[(f"plain.{suffix}", PHOTO, TINTED) for suffix in ("webp", "avif", "bmp", "jp2")],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_formats_give_the_same_face(finder, tmp_path, name, photo, expected):
    photo.save(tmp_path / name)
    assert_enrols_as(finder, tmp_path / name, expected)


def test_a_photo_in_16_bit_colour(finder):
    assert_enrols_as(finder, cv2.imencode(".png", TINTED * np.uint16(257))[1].tobytes(), TINTED)


@pytest.mark.parametrize("name", ["phone.heic", "phone.jpg"])
def test_heic_under_any_name(finder, tmp_path, name):
    (tmp_path / name).write_bytes(HEIC.read_bytes())
    assert_enrols_as(finder, tmp_path / name, CLEAN)


def test_a_photo_has_the_channel_order_of_a_frame():
    assert np.array_equal(load_photo(cv2.imencode(".png", TINTED)[1].tobytes())[0], TINTED)


def test_a_large_photo_is_reduced_and_says_by_how_much():
    image, reduction = load_photo(encode(Pillow.new("L", (1000, 5000)), "PNG"))
    assert image.shape == (WORKING_SIDE, 410, 3)
    assert reduction == 5000 / WORKING_SIDE


FILES = {kind: encode(PHOTO, kind) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP")}
FILES["HEIC"] = HEIC.read_bytes()


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
def test_a_truncated_file_is_refused(kind, kept):
    with pytest.raises(RecogndError, match=r"^damaged.*\Z"):
        load_photo(FILES[kind][: int(len(FILES[kind]) * kept)])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIC"])
def test_a_corrupt_file_loads_or_is_refused_in_one_line(kind):
    random = np.random.default_rng(0)
    for _ in range(8 if kind == "HEIC" else 40):
        content = np.frombuffer(FILES[kind], np.uint8).copy()
        content[random.integers(0, 500, 2)] = random.integers(0, 256, 2)
        try:
            assert load_photo(content.tobytes())[0].shape[2] == 3
        except RecogndError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read_but_not_one_that_lacks_pixels(progressive):
    for quality in range(60, 100, 4):
        whole = encode(PHOTO, "JPEG", progressive=progressive, quality=quality)
        for missing in (1, 2):
            assert np.array_equal(load_photo(whole[:-missing])[0], load_photo(whole)[0])
        with pytest.raises(RecogndError, match="damaged"):
            load_photo(whole[:-40])


def test_loading_a_photo_leaves_the_settings_of_pillow_and_of_warnings_alone():
    script = f"""
import sys, warnings
from pathlib import Path
from PIL import Image
import numpy
before = Image.MAX_IMAGE_PIXELS, list(warnings.filters)
from recognd.capture.photos import load_photo
load_photo(Path({str(HEIC)!r}))
assert before == (Image.MAX_IMAGE_PIXELS, warnings.filters)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_photo_beyond_the_limit_of_pillow_is_read(monkeypatch):
    monkeypatch.setattr(Pillow, "MAX_IMAGE_PIXELS", 100)
    assert load_photo(FILES["JPEG"])[0].shape == CLEAN.shape


def test_without_its_extra_a_heic_is_refused_with_the_command_to_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(RecogndError, match=r"^HEIC photos need.*recognd\[heic\]"):
        load_photo(HEIC)


def test_a_heic_that_crashes_its_decoder_ends_nothing_else():
    # Some versions dereference null when an item's type is not UTF-8.
    with contextlib.suppress(RecogndError):
        assert load_photo(FILES["HEIC"].replace(b"Exif", b"Ex\xeff", 1))[0].shape == CLEAN.shape


def test_a_heic_with_too_many_pixels_is_refused():
    with pytest.raises(RecogndError, match="megapixels"):
        load_photo(HEIC, Limits(10_000, WORKING_SIDE))


def test_empty_and_missing_files_are_refused(tmp_path):
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(RecogndError, match="empty"):
        load_photo(tmp_path / "empty.jpg")
    with pytest.raises(RecogndError, match="No such file"):
        load_photo(tmp_path / "missing.jpg")


@pytest.mark.parametrize("content", [b"Dear Ann", encode(PHOTO, "EPS"), b"\0\0\1\xb3\x28\x01\xe0"])
def test_text_postscript_and_mpeg_are_not_photos(content):
    with pytest.raises(NotAPhoto):
        load_photo(content)


def test_too_many_pixels_are_refused_from_the_header_alone():
    with pytest.raises(RecogndError, match="more than 250 megapixels"):
        load_photo(png_header(20_000, 20_000))


def png_header(width, height):
    png = FILES["PNG"]
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def jpeg_header(width, height, **options):
    jpeg = encode(PHOTO, "JPEG", **options)
    return jpeg.replace(struct.pack(">HH", *PHOTO.size[::-1]), struct.pack(">HH", height, width), 1)


def with_one_component_in_its_scan(jpeg):
    at = jpeg.index(b"\xff\xda")
    return jpeg[:at] + b"\xff\xda\0\x08\x01\x01\0\0\x3f\0" + jpeg[at + 14 :]


def with_tiles_of(side):
    """Pillow writes no tiles, so two other tags are renumbered."""
    tiff = encode(PHOTO, "TIFF", tiffinfo={60_322: side, 60_323: side})
    for tag in (322, 323):
        tiff = tiff.replace(struct.pack("<H", 60_000 + tag), struct.pack("<H", tag), 1)
    return tiff


COSTLY = {
    "PNG": png_header(20_000, 12_000),
    "thread": png_header(1, 50_000_000),
    "progressive JPEG": jpeg_header(16_000, 12_000, progressive=True),
    "JPEG of several scans": with_one_component_in_its_scan(jpeg_header(16_000, 12_000)),
    "TIFF of huge tiles": with_tiles_of(16_000),
}


@pytest.mark.parametrize("kind", COSTLY)
def test_a_photo_that_would_take_too_much_memory_is_refused_from_its_header(kind):
    with pytest.raises(RecogndError, match=r"too large to decode.*52 megapixels"):
        load_photo(COSTLY[kind])


@pytest.mark.parametrize(
    ("size", "kind", "options"),
    [
        ((8192, 6144), "PNG", {"compress_level": 1}),
        ((8192, 6144), "JPEG", {"progressive": True}),
        ((16_320, 12_240), "JPEG", {}),
        ((16_320, 12_240), "MPO", {"save_all": True, "append_images": [GREY]}),
    ],
)
def test_the_largest_photos_of_phones_are_read(size, kind, options):
    image, _ = load_photo(encode(Pillow.new("L", size, 90), kind, **options))
    assert image.mean() == 90


def test_the_command_and_the_api_say_why_they_refuse_a_photo_of_240_megapixels(home):
    (home.folder / "huge.png").write_bytes(COSTLY["PNG"])
    result = home.run("enroll", "Ann", home.folder / "huge.png", status=1)
    assert "too large to decode: 20000x12000" in result.stdout + result.stderr
    home.console = Console(home)
    home.start()
    answer = Caller(home, "tests").post("/v1/people?name=Ann", data=COSTLY["PNG"])
    assert answer.status_code == 422
    assert "too large to decode: 20000x12000" in answer.json()["error"]


@pytest.mark.parametrize(
    ("start", "reason"),
    [(FILES["WEBP"][:16], "larger than 200 MB"), (b"\0\0\0\x18ftypmp42", "not a picture")],
)
def test_too_many_bytes_are_refused_unread(tmp_path, start, reason):
    with (tmp_path / "huge").open("wb") as file:
        file.write(start)
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(RecogndError, match=reason):
        load_photo(tmp_path / "huge")


def test_folders_are_read_in_natural_order_without_system_files(tmp_path):
    (tmp_path / "Ann").mkdir()
    for name in ("10.jpg", "2.jpg", ".DS_Store", "._2.jpg", "Thumbs.db"):
        (tmp_path / "Ann" / name).touch()
    assert [file.name for file in files_in(tmp_path)] == ["2.jpg", "10.jpg"]
    assert list(people_in(tmp_path)) == ["Ann"]
    with pytest.raises(RecogndError, match="absent: No such file"):
        people_in(tmp_path / "absent")
