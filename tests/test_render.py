import io

import numpy as np
import pymupdf
import pytest
from PIL import Image

from parserig.core import render
from parserig.core.errors import DocumentError
from parserig.core.render import MAX_RENDER_PIXELS, PdfPages, open_pages
from tests.support import write, write_pdf


def ink_box(image):
    """The hull of the dark pixels, as fractions of the page."""
    box = image.convert("L").point(lambda value: 255 * (value < 100)).getbbox()
    return box and [value / image.size[axis % 2] for axis, value in enumerate(box)]


def encoded(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def marked_image(mode="RGB"):
    image = Image.new("RGB", (200, 100), "white")
    image.paste("black", (0, 0, 50, 50))
    return image.convert(mode)


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize(
    ("rotation", "expected"),
    [(0, [0, 0, 0.25, 0.1]), (90, [0.9, 0, 1, 0.25]), (180, [0.75, 0.9, 1, 1]), (270, [0, 0.75, 0.1, 1])],
)
def test_pixels_size_and_pdf_all_follow_the_displayed_page(rotation, expected, cropped):
    pdf = pymupdf.open()
    left, top = (300, 100) if cropped else (0, 0)
    page = pdf.new_page(width=400 + 2 * left, height=600 + 3 * top)
    page.draw_rect((left, top, left + 100, top + 60), fill=(0, 0, 0), width=0)
    if cropped:
        page.insert_text((10, 20), "outside")
        page.set_cropbox(pymupdf.Rect(left, top, left + 400, top + 600))
    page.set_rotation(rotation)
    pages = open_pages(write("a.pdf", pdf.tobytes()))
    assert pages.outline().sizes == [(600, 400) if rotation % 180 else (400, 600)]
    assert ink_box(pages.render(0, 72)) == pytest.approx(expected, abs=0.01)
    single = PdfPages(pages.as_pdf(0).tobytes())
    assert single.outline() == pages.outline()
    assert ink_box(single.render(0, 72)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("has_appearance", [True, False])
def test_a_value_that_is_only_in_a_form_field_shows(has_appearance):
    pdf = pymupdf.open()
    widget = pymupdf.Widget()
    widget.field_type, widget.field_name, widget.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "name", "Sample Payer"
    widget.rect, widget.text_fontsize = pymupdf.Rect(100, 100, 300, 130), 18
    added = pdf.new_page().add_widget(widget)
    if not has_appearance:
        pdf.xref_set_key(added.xref, "AP", "null")
    pages = open_pages(write("form.pdf", pdf.tobytes()))
    assert not pages.is_blank(0)
    assert "Sample Payer" in pages.as_pdf(0)[0].get_text()


@pytest.mark.parametrize(
    ("kind", "mode"), [("PNG", "P"), ("PNG", "1"), ("JPEG", "CMYK"), ("JPEG", "L"), ("TIFF", "RGBA")]
)
def test_images_open_by_content_whatever_their_name(kind, mode):
    pages = open_pages(write("misnamed.pdf", encoded(marked_image(mode), kind)))
    assert pages.outline().sizes == [(200, 100)]
    assert ink_box(pages.render(0, 200)) == pytest.approx([0, 0, 0.25, 0.5], abs=0.02)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_exif_orientation_is_applied(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    pages = open_pages(write("photo", encoded(marked_image(), kind, exif=exif)))
    assert pages.outline().sizes == [(100, 200)]
    assert ink_box(pages.render(0, 200)) == pytest.approx([0.5, 0, 1, 0.25], abs=0.02)


def test_sixteen_bit_grey_is_scaled_and_transparency_is_paper():
    grey = Image.fromarray(np.full((10, 10), 0x4000, np.uint16))
    assert open_pages(write("grey.png", encoded(grey, "PNG"))).render(0, 200).getpixel((0, 0)) == (64, 64, 64)
    clear = Image.new("RGBA", (10, 10), (0, 0, 0, 0))
    assert open_pages(write("clear.png", encoded(clear, "PNG"))).render(0, 200).getpixel((0, 0)) == (255, 255, 255)


def test_each_tiff_frame_is_a_page_and_a_fax_is_stretched():
    blank = Image.new("1", (80, 60), 1)
    data = encoded(marked_image("1"), "TIFF", save_all=True, append_images=[blank], dpi=(200, 100))
    pages = open_pages(write("fax.tif", data))
    assert pages.outline().sizes == [(200, 200), (80, 120)]
    assert [pages.is_blank(1), pages.is_blank(0)] == [True, False]


def test_an_oversized_page_is_rendered_smaller():
    pdf = pymupdf.open()
    pdf.new_page(width=14000, height=7000)
    width, height = open_pages(write("poster.pdf", pdf.tobytes())).render(0, 200).size
    assert width * height == pytest.approx(MAX_RENDER_PIXELS, rel=0.01)
    assert width / height == pytest.approx(2, rel=0.01)


def test_unreadable_files_name_their_cause(monkeypatch):
    good = write_pdf("good.pdf", "one", "two")
    locked = pymupdf.open(good).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="x", owner_pw="y")
    noise = encoded(Image.effect_noise((300, 300), 50), "PNG")
    for data, cause in [
        (b"", "empty"),
        (b"words", "not a readable"),
        (b"%PDF-1.7\n", "damaged"),
        (locked, "password"),
        (noise[:5000], "cut off"),
    ]:
        with pytest.raises(DocumentError, match=cause):
            open_pages(write("bad", data)).outline()
    with pytest.raises(DocumentError, match="changed"):
        open_pages(good, "0" * 64)
    monkeypatch.setattr(render, "MAX_PAGES", 1)
    with pytest.raises(DocumentError, match="past the limit"):
        open_pages(good)
