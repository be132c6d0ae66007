"""Formatting that a paragraph or run has from its style."""

from collections.abc import Iterator

from parserig.corpus.redline.package import Element, Package, W, value_of


class Styles:
    def __init__(self, package: Package) -> None:
        root = package.part_of_kind("styles")
        self._by_id = {} if root is None else {style.get(f"{W}styleId"): style for style in root.iter(f"{W}style")}
        self._values: dict[tuple[str | None, str], str | None] = {}

    def lineage(self, style_id: str | None) -> Iterator[Element]:
        seen = set()
        while style_id in self._by_id and style_id not in seen:
            seen.add(style_id)
            yield self._by_id[style_id]
            style_id = value_of(self._by_id[style_id], "basedOn")

    def of_style(self, style_id: str | None, path: str) -> str | None:
        if (style_id, path) not in self._values:
            values = (value_of(style, path) for style in self.lineage(style_id))
            self._values[style_id, path] = next((value for value in values if value is not None), None)
        return self._values[style_id, path]

    def of_paragraph(self, paragraph: Element, path: str) -> str | None:
        own = value_of(paragraph, path)
        return self.of_style(value_of(paragraph, "pPr/pStyle"), path) if own is None else own

    def of_run(self, properties: dict[str, str], paragraph_style: str | None, name: str) -> str | None:
        """`properties` are the run's own, by tag."""
        if (own := properties.get(W + name)) is not None:
            return own
        styled = self.of_style(properties.get(f"{W}rStyle"), f"rPr/{name}")
        return self.of_style(paragraph_style, f"rPr/{name}") if styled is None else styled
