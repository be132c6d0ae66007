"""The demo's blank forms."""

from collections.abc import Callable

from parserig.corpus.sheet import Sheet


def invoice(sheet: Sheet) -> None:
    sheet.title("Invoice")
    sheet.fields("Invoice number", "Invoice date", "Customer")
    sheet.section("Items")
    sheet.table("Item", "Quantity", "Unit price", "Amount", rows=3)
    sheet.fields("Subtotal", "Delivery fee", "Total due")
    sheet.paragraph(
        "Payment is due within thirty days of the invoice date. Please quote the invoice number",
        "with your payment. Goods remain our property until they are paid for in full.",
    )


def statement(sheet: Sheet) -> None:
    sheet.title("Account statement")
    sheet.fields("Account holder", "Account number", "Statement date")
    sheet.section("Deposits")
    sheet.table("Payer", "Date", "Amount", rows=3)
    sheet.fields("Total", "Closing balance")


def membership(sheet: Sheet) -> None:
    sheet.title("Library membership form")
    sheet.section("Applicant")
    sheet.fields("Full name", "Date of birth", "Phone", "Email", "Employer", "Occupation")
    sheet.section("Services")
    sheet.checkboxes("Home delivery", "Newsletter", "Reading room")


def claim(sheet: Sheet) -> None:
    sheet.title("Property claim")
    sheet.section("Policy")
    sheet.fields("Policy number", "Policyholder", "Date of loss", "Amount claimed", "Police report number")
    sheet.section("Cause of loss")
    sheet.checkboxes("Fire", "Water", "Theft")
    sheet.paragraph(
        "Send this form within sixty days of the loss, and keep the damaged goods until we",
        "have seen them. We may ask for receipts, photographs or a builder's estimate.",
    )


def freight_bill(sheet: Sheet) -> None:
    sheet.title("Bill of lading")
    sheet.fields("Shipper", "Consignee", "Ship date")
    sheet.section("Cargo")
    sheet.table("Description", "Pallets", "Weight (kg)", rows=2)
    sheet.section("Charges")
    sheet.fields("Freight", "Fuel surcharge", "Seal number")


def lease(sheet: Sheet) -> None:
    sheet.title("Notice of lease renewal")
    sheet.paragraph(
        "This notice concerns the workshop at 18 Makebelieve Lane. The landlord offers to",
        "renew its lease for a further term of 24 months, on the terms below. The deposit",
        "that is now held will carry over, and no more is owed.",
    )
    sheet.section("Terms")
    sheet.fields("Tenant", "Start date", "Monthly rent", "Deposit")


# Name, domain, variant, and what draws the blank.
DOCUMENTS: list[tuple[str, str, str, Callable[[Sheet], None]]] = [
    ("invoice", "finance", "typed", invoice),
    ("statement", "finance", "typed", statement),
    ("membership", "forms", "typed", membership),
    ("claim", "forms", "typed", claim),
    ("freight_bill", "trade", "scanned", freight_bill),
    ("lease", "trade", "typed", lease),
]
