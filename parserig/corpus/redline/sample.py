"""A small fictitious contract of our own, for the demo."""

import io

import docx
from docx.shared import Inches, Pt

CLAUSES = (
    ("Goods", "“Goods” means kettles, teapots and strainers made by the Seller. Title to the Goods passes on payment."),
    ("Audit", "The Buyer may audit the Seller's workshop once in each year."),
    ("Payment", "The Buyer shall pay each invoice within thirty (30) days of receiving it."),
    ("Notices", "A notice takes effect when it reaches the other party's registered office."),
    ("Deposit", "The deposit paid on signing is non-refundable if the Buyer cancels an order."),
    ("Carriage", "The Seller bears freight, duty and insurance until the Goods are unloaded."),
    ("Defects", "The Seller shall replace faulty Goods. The Buyer may also claim its own cost of testing them."),
    ("Interest", "Overdue sums bear interest at 2% for each month, as reckoned under Section 3."),
    ("Forecasts", "The Buyer shall send the Seller a quarterly forecast of the orders that it expects to place."),
    ("Marks", "Neither party will use the other's name or trade marks in its advertising."),
    ("Records", "The Seller must keep a record of every batch and show it to the Buyer on request."),
    ("Assignment", "Neither party may assign this agreement without the consent of the other party."),
    ("Courts", "Any dispute about this agreement goes to the courts of Ohio and to no other forum."),
)
CHARGES = (("Charge", "Amount"), ("Tooling", "$900"), ("Engraving", "$35"), ("Rush order", "$120"))


def sample_contract() -> bytes:
    document = docx.Document()
    section = document.sections[0]
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Inches(0.9)
    document.styles["Normal"].font.name, document.styles["Normal"].font.size = "Liberation Serif", Pt(11)
    section.footer.paragraphs[0].text = "Fictitious: every name and figure on this page is invented."
    document.add_heading("Supply Agreement", level=1)
    document.add_paragraph("Between Quillon Copperworks (the Seller) and Marrow Lane Tearooms (the Buyer)")
    for title, text in CLAUSES:
        paragraph = document.add_paragraph(style="List Number")
        paragraph.add_run(f"{title}. ").bold = True
        paragraph.add_run(text)
    table = document.add_table(len(CHARGES), 2, style="Table Grid")
    for row, texts in zip(table.rows, CHARGES, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.add_paragraph("Signed for both parties")
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()
