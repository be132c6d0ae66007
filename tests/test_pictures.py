import base64
import io

import numpy as np
import pymupdf
import pytest
from PIL import Image

from parserig.core.render import MAX_RENDER_PIXELS, open_pages
from parserig.serving.pictures import MAX_ASPECT, data_url, picture_of, png_of, size_at
from tests.support import shared_data, write, write_pdf
from tests.test_render import encoded, ink_box


def opened(png):
    return Image.open(io.BytesIO(png), formats=["PNG"])


def pdf_of_size(width, height):
    pdf = pymupdf.open()
    pdf.new_page(width=width, height=height)
    return open_pages(write("page.pdf", pdf.tobytes()))


@pytest.mark.parametrize(("speck", "mode"), [((9, 9, 9), "L"), ((9, 10, 9), "RGB"), ((200, 9, 9), "RGB")])
def test_packing_loses_nothing_and_one_coloured_pixel_keeps_colour(speck, mode):
    image = Image.effect_noise((60, 40), 60).convert("RGB")
    image.putpixel((3, 3), speck)
    png, size = png_of(open_pages(write("a.png", encoded(image, "PNG"))), 0, 60)
    assert (size, opened(png).mode) == ((60, 40), mode)
    assert opened(png).convert("RGB").tobytes() == image.tobytes()
    assert base64.b64decode(data_url(png).removeprefix("data:image/png;base64,")) == png


@pytest.mark.parametrize("scale", [0.3, 0.81, 0.99, 1.6])
def test_a_resized_scan_is_close_to_lanczos(scale):
    scan = open_pages(write_pdf("a.pdf", "Total due 1,204.50\n" * 12)).render(0, 200).crop((100, 100, 600, 600))
    png, size = png_of(open_pages(write("a.png", encoded(scan, "PNG"))), 0, round(500 * scale))
    error = np.asarray(opened(png).convert("RGB"), float) - np.asarray(scan.resize(size, Image.Resampling.LANCZOS))
    assert ink_box(scan)
    assert np.square(error).mean() < 255**2 / 10**3.5  # 35 dB


def test_a_cropped_and_rotated_page_fills_the_size_asked_for():
    pdf = pymupdf.open()
    page = pdf.new_page(width=1000, height=900)
    page.draw_rect((300, 100, 400, 160), fill=(0, 0, 0), width=0)
    page.set_cropbox(pymupdf.Rect(300, 100, 700, 700))
    page.set_rotation(90)
    pixels = open_pages(write("a.pdf", pdf.tobytes())).pixels(0, (701, 333))
    assert pixels.shape == (333, 701, 3)
    assert ink_box(Image.fromarray(pixels)) == pytest.approx([0.9, 0, 1, 0.25], abs=0.01)


def test_slivers_specks_and_posters_get_a_usable_size():
    assert opened(png_of(pdf_of_size(14000, 3), 0, 2000)[0]).size == (2000, 2000 / MAX_ASPECT)
    assert opened(png_of(open_pages(write("a.png", encoded(Image.new("1", (1, 1)), "PNG"))), 0, 64)[0]).size == (64, 64)
    assert np.prod(size_at(pdf_of_size(14000, 7000), 0, 40000)) == pytest.approx(MAX_RENDER_PIXELS, rel=0.001)


def test_blank_allows_for_dust_on_tinted_paper():
    dusty = Image.new("RGB", (400, 400), (210, 200, 170))
    dusty.paste("black", (5, 5, 7, 7))
    assert picture_of(open_pages(write("a.png", encoded(dusty, "PNG"))), 0, (420, 420)).blank
    assert not picture_of(open_pages(write_pdf("a.pdf", "Paid in full")), 0, (850, 1100)).blank


def test_awkward_files_look_as_the_renderer_shows_them():
    skipped = (".md", ".txt", "user_password.pdf", "huge_page.pdf")
    for path in (path for path in shared_data("awkward").iterdir() if not path.name.endswith(skipped)):
        pages = open_pages(path)
        png, size = png_of(pages, 0, 800)
        assert opened(png).size == size and max(size) == 800, path
        ours, shown = (
            np.asarray(image.convert("L").resize((24, 24), Image.Resampling.BOX), float)
            for image in (opened(png), pages.render(0, 72))
        )
        assert np.abs(ours - shown).mean() < 3, path
        assert picture_of(pages, 0, size).blank == pages.is_blank(0) == (path.name == "blank_page.pdf"), path
