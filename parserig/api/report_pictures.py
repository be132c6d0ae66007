"""The page images that a report shows."""

from collections.abc import Sequence
from pathlib import Path

from parserig.core.documents import Document, missing_reason
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.report.viewer.items import Folder
from parserig.report.viewer.page import Pictures
from parserig.serving.parse.page_images import page_images
from parserig.serving.parse.worker_jobs import find_outlines

LONGEST_SIDE = 1200
MOST_PAGES_OF_A_DOCUMENT = 30
_SHOWN_AS_THEY_ARE = (".png", ".jpg", ".jpeg")


def pictures_for(folders: Sequence[Folder], store: Store, settings: Settings) -> list[Pictures]:
    pictures, to_draw = [Pictures() for _ in folders], {}
    for index, (folder, own) in enumerate(zip(folders, pictures, strict=True)):
        if not folder.path or missing_reason(path := Path(folder.path)):
            own.trouble = f"No page image: {folder.path or folder.name} is not here."
            continue
        is_image = path.suffix.lower() in _SHOWN_AS_THEY_ARE
        document = Document(path) if is_image and not folder.sha256 else Document.at(path)
        if document.error or folder.sha256 not in ("", document.sha256):
            own.trouble = f"No page image: {document.error or 'the file has changed since it was scored'}."
        elif is_image:
            own.count, own.files = 1, {1: path}
        else:
            to_draw[index] = document

    outlines, wanted = find_outlines(to_draw.values(), store, settings), []
    for index, document in to_draw.items():
        if isinstance(outline := outlines[document.sha256], str):
            pictures[index].trouble = f"No page image: {outline}."
            continue
        count = pictures[index].count = len(outline.sizes)
        folder = folders[index]
        pages = folder.pages or {*range(1, MOST_PAGES_OF_A_DOCUMENT + 1), *(item.detail.page for item in folder.items)}
        wanted += [(index, page) for page in sorted(pages) if page <= count]
    drawn = page_images([(to_draw[index], page - 1) for index, page in wanted], LONGEST_SIDE, store, settings, "jpg")
    for (index, page), image in zip(wanted, drawn, strict=True):
        if isinstance(image, str):
            pictures[index].trouble = f"No image of page {page}: {image}."
        else:
            pictures[index].files[page] = image
    return pictures
