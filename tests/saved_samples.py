"""One fictitious two-page form, as each hosted parser would write it."""

# Label, text, page, and the box as fractions: left, top, right, bottom.
TABLE = "| Item | Qty |\n| --- | --- |\n| Bolt | 4 |"
REGIONS = [
    ("header", "Fictitious Mutual", 1, (0.1, 0.02, 0.5, 0.06)),
    ("heading", "Claim form", 1, (0.1, 0.1, 0.9, 0.2)),
    ("text", "Married [x] Single [ ]", 1, (0.1, 0.25, 0.6, 0.3)),
    ("table", TABLE, 1, (0.1, 0.4, 0.9, 0.6)),
    ("footer", "Form F-7", 1, (0.1, 0.9, 0.4, 0.95)),
    ("section_heading", "Zoë’s terms", 2, (0.1, 0.1, 0.7, 0.15)),
    ("text", "Pay within ~~45~~ 30 days", 2, (0.1, 0.2, 0.8, 0.3)),
]
CELLS = [(0, 0, "Item"), (0, 1, "Qty"), (1, 0, "Bolt"), (1, 1, "4")]
WIDTH, HEIGHT = 600, 800


def _named(**names):
    return lambda label: names.get(label, label)


def _scaled(box, width=WIDTH, height=HEIGHT):
    return box[0] * width, box[1] * height, box[2] * width, box[3] * height


def _extent(keys, box):
    return dict(zip(keys, (box[0], box[1], box[2] - box[0], box[3] - box[1]), strict=True))


def _pages(regions):
    return sorted({page for _, _, page, _ in regions})


def _body(regions, page):
    return "\n\n".join(text for label, text, on, _ in regions if on == page and label not in ("header", "footer"))


def reducto(regions=REGIONS):
    name = _named(heading="title", section_heading="section header")
    blocks = [
        {
            "type": name(label).title(),
            "content": text,
            "bbox": _extent(("left", "top", "width", "height"), box) | {"page": page, "original_page": page},
        }
        for label, text, page, box in regions
    ]
    content = "\n\n".join(_body(regions, page) for page in _pages(regions))
    chunk = {"content": content, "embed": content, "enriched": None, "blocks": blocks}
    usage = {"num_pages": len(_pages(regions))}
    return {
        "response_type": "parse",
        "job_id": "j",
        "duration": 1.0,
        "usage": usage,
        "result": {"type": "full", "chunks": [chunk]},
    }


def extend(regions=REGIONS):
    chunks = [
        {
            "object": "chunk",
            "type": "page",
            "content": _body(regions, number),
            "metadata": {"pageRange": {"start": number, "end": number}},
            "blocks": [
                {
                    "object": "block",
                    "id": "b",
                    "type": label,
                    "content": text,
                    "details": {},
                    "polygon": [],
                    "metadata": {"page": {"number": page, "width": WIDTH, "height": HEIGHT}},
                    "boundingBox": dict(zip(("left", "top", "right", "bottom"), _scaled(box), strict=True)),
                }
                for label, text, page, box in regions
                if page == number
            ],
        }
        for number in _pages(regions)
    ]
    return {"object": "parse_run", "status": "PROCESSED", "output": {"chunks": chunks}}


def llamaparse(regions=REGIONS):
    name = _named(header="page-header", footer="page-footer", heading="title", section_heading="section-header")
    texts, items = [], []
    for number in _pages(regions):
        here = [(label, text, box) for label, text, page, box in regions if page == number]
        margins = {label: text for label, text, _ in here if label in ("header", "footer")}
        texts.append({"page_number": number, "success": True, "markdown": _body(regions, number), **margins})
        found = [
            {
                "type": "text",
                "md": text,
                "value": text,
                "bbox": [_extent("xywh", _scaled(box)) | {"label": name(label)}],
            }
            for label, text, box in here
        ]
        items.append(
            {"page_number": number, "success": True, "page_width": WIDTH, "page_height": HEIGHT, "items": found}
        )
    job = {"id": "j", "project_id": "p", "status": "COMPLETED"}
    return {"job": job, "markdown": {"pages": texts}, "items": {"pages": items}, "text": None}


def llamaparse_v1(regions=REGIONS):
    new = llamaparse(regions)
    pages = [
        {
            "page": text["page_number"],
            "md": text["markdown"],
            "pageHeaderMarkdown": text.get("header", ""),
            "pageFooterMarkdown": text.get("footer", ""),
            "width": WIDTH,
            "height": HEIGHT,
            "items": [{"type": "text", "md": item["md"], "bBox": item["bbox"][0]} for item in page["items"]],
        }
        for text, page in zip(new["markdown"]["pages"], new["items"]["pages"], strict=True)
    ]
    return [{"pages": pages, "job_metadata": {}}]


def azure(regions=REGIONS, as_markdown=False):
    roles = {"header": "pageHeader", "footer": "pageFooter", "heading": "title", "section_heading": "sectionHeading"}
    result = {"apiVersion": "2024-11-30", "stringIndexType": "textElements", "content": "", "pages": []}
    result |= {"contentFormat": "markdown" if as_markdown else "text", "paragraphs": [], "tables": []}

    def written(text, page, box, shown=None):
        x0, y0, x1, y1 = _scaled(box, 8.5, 11)
        span = {"offset": len(result["content"]), "length": len(shown or text)}
        result["content"] += f"{shown or text}\n"
        place = {"pageNumber": page, "polygon": [x0, y0, x1, y0, x1, y1, x0, y1]}
        return {"content": text, "spans": [span], "boundingRegions": [place]}

    for number in _pages(regions):
        result["content"] += "<!-- PageBreak -->\n" * (as_markdown and number > 1)
        start = len(result["content"])
        for label, text, page, box in (region for region in regions if region[2] == number):
            text = text.replace("[x]", ":selected:").replace("[ ]", ":unselected:")
            if label != "table":
                in_comment = as_markdown and label in ("header", "footer")
                paragraph = written(text, page, box, in_comment and f'<!-- Page{label.title()}="{text}" -->')
                result["paragraphs"].append(paragraph | ({"role": roles[label]} if label in roles else {}))
            elif as_markdown:
                result["tables"].append(written(text, page, box))
            else:
                cells = [
                    written(word, page, box)
                    | {"rowIndex": row, "columnIndex": column, "kind": "content" if row else "columnHeader"}
                    for row, column, word in CELLS
                ]
                result["paragraphs"] += cells
                spans = [cell["spans"][0] for cell in cells]
                result["tables"].append(
                    {"cells": cells, "spans": spans, "boundingRegions": cells[0]["boundingRegions"]}
                )
        span = {"offset": start, "length": len(result["content"]) - start}
        result["pages"].append({"pageNumber": number, "width": 8.5, "height": 11, "unit": "inch", "spans": [span]})
    return {"status": "succeeded", "analyzeResult": result}


def azure_markdown(regions=REGIONS):
    return azure(regions, as_markdown=True)


def textract(regions=REGIONS):
    name = _named(heading="title", section_heading="section_header")
    blocks = []

    def add(kind, page, box, children=(), **more):
        geometry = {"BoundingBox": _extent(("Left", "Top", "Width", "Height"), box)}
        block = {"BlockType": kind, "Id": str(len(blocks)), "Page": page, "Geometry": geometry, **more}
        blocks.append({"Relationships": [{"Type": "CHILD", "Ids": list(children)}] if children else None} | block)
        return block["Id"]

    for number in _pages(regions):
        add("PAGE", number, (0, 0, 1, 1))
        for label, text, page, box in (region for region in regions if region[2] == number):
            is_form = text.startswith("Married")
            words = [word for _, _, word in CELLS] if label == "table" else text.split()
            ids = [add("WORD", page, box, Text=word) for word in (("Married", "Single") if is_form else words)]
            add(f"LAYOUT_{name(label).upper()}", page, box, [add("LINE", page, box, ids, Text=text)])
            if label == "table":
                cells = [
                    add(
                        "CELL",
                        page,
                        box,
                        [word],
                        RowIndex=row + 1,
                        ColumnIndex=column + 1,
                        EntityTypes=["COLUMN_HEADER"][row:],
                    )
                    for (row, column, _), word in zip(CELLS, ids, strict=True)
                ]
                add("TABLE", page, box, cells)
            for word, state in zip(ids, ("SELECTED", "NOT_SELECTED") * is_form, strict=False):
                mark = add("SELECTION_ELEMENT", page, box, SelectionStatus=state)
                value = add("KEY_VALUE_SET", page, box, [mark], EntityTypes=["VALUE"])
                links = [{"Type": "VALUE", "Ids": [value]}, {"Type": "CHILD", "Ids": [word]}]
                add("KEY_VALUE_SET", page, box, EntityTypes=["KEY"], Relationships=links)
    return {"DocumentMetadata": {"Pages": len(_pages(regions))}, "Blocks": blocks}


def docling(regions=REGIONS):
    name = _named(header="page_header", footer="page_footer", heading="title", section_heading="section_header")
    document = {"schema_name": "DoclingDocument", "body": {"children": []}, "texts": [], "tables": []}
    document["pages"] = {str(page): {"size": {"width": WIDTH, "height": HEIGHT}} for page in _pages(regions)}
    for label, text, page, box in regions:
        left, top, right, bottom = _scaled(box)
        bbox = {"l": left, "t": HEIGHT - top, "r": right, "b": HEIGHT - bottom, "coord_origin": "BOTTOMLEFT"}
        item = {"label": name(label), "prov": [{"page_no": page, "bbox": bbox, "charspan": [0, 0]}]}
        cells = [
            {"start_row_offset_idx": row, "start_col_offset_idx": column, "text": word, "column_header": not row}
            for row, column, word in CELLS
        ]
        kind = "tables" if label == "table" else "texts"
        document["body"]["children"].append({"$ref": f"#/{kind}/{len(document[kind])}"})
        document[kind].append(item | ({"data": {"table_cells": cells}} if label == "table" else {"text": text}))
    return document


WRITERS = [reducto, extend, llamaparse, llamaparse_v1, azure, azure_markdown, textract, docling]
