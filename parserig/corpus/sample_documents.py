"""The demo's documents and questions. Every name and figure is fictitious."""

from collections.abc import Callable
from typing import NamedTuple

from parserig.corpus.sheet import Sheet


class Ask(NamedTuple):
    question: str
    gold: dict[str, object]
    tags: str


def invoice(sheet: Sheet) -> list[Ask]:
    sheet.title("Invoice")
    sheet.fields({"Invoice number": "LW-20417", "Invoice date": "March 14, 2031", "Customer": "Example Bakery Ltd"})
    sheet.section("Items")
    sheet.table(
        ["Item", "Quantity", "Unit price", "Amount"],
        ["Rye flour", "40", "$18.25", "$730.00"],
        ["Sea salt", "12", "$6.40", "$76.80"],
        ["Baking paper", "25", "$21.90", "$547.50"],
    )
    sheet.fields({"Subtotal": "$1,354.30", "Sales tax": "$108.34", "Total due": "$1,462.64"})
    sheet.paragraph(
        "Payment is due within thirty days of the invoice date. Please quote the invoice number",
        "with your payment. Goods remain our property until they are paid for in full.",
    )
    return [
        Ask(
            "What are the invoice number, the invoice date and the customer?",
            {"invoice_number": "LW-20417", "invoice_date": "2031-03-14", "customer": "Example Bakery Ltd"},
            "form",
        ),
        Ask(
            "What are the quantity and the unit price of the sea salt?",
            {"quantity": 12, "unit_price": 6.4},
            "table",
        ),
        Ask("What are the sales tax and the total due?", {"sales_tax": 108.34, "total_due": 1462.64}, "form"),
    ]


def membership(sheet: Sheet) -> list[Ask]:
    sheet.title("Library membership form")
    sheet.section("Applicant")
    values = {
        "Full name": "Robin Placeholder",
        "Date of birth": "1988-11-23",
        "Phone": "555-0142",
        "Employer": "",
    }
    sheet.fields(values, fillable=True)
    sheet.section("Services")
    sheet.checkboxes({"Home delivery": True, "Newsletter": False, "Reading room": True})
    return [
        Ask(
            "What are the applicant's full name and date of birth?",
            {"full_name": "Robin Placeholder", "date_of_birth": "1988-11-23"},
            "form",
        ),
        Ask(
            "What phone and what employer, if any, are given?",
            {"phone": "555-0142", "employer": None},
            "form blank_field",
        ),
        Ask(
            "Are home delivery and the newsletter ticked?",
            {"home_delivery": True, "newsletter": False},
            "checkbox",
        ),
    ]


def freight_bill(sheet: Sheet) -> list[Ask]:
    sheet.title("Bill of lading")
    sheet.fields({"Shipper": "Nowhere Timber Co", "Consignee": "Sample Furniture Inc", "Ship date": "07/19/2031"})
    sheet.section("Cargo")
    sheet.table(
        ["Description", "Pallets", "Weight (kg)"],
        ["Oak boards", "14", "8,260"],
        ["Pine beams", "9", "4,115"],
    )
    sheet.section("Charges")
    sheet.fields({"Freight": "$2,940.00", "Fuel surcharge": "$184.20", "Seal number": "SL-00731"})
    return [
        Ask(
            "Who is the consignee, and what is the ship date?",
            {"consignee": "Sample Furniture Inc", "ship_date": "2031-07-19"},
            "scanned_form",
        ),
        Ask(
            "How many pallets of pine beams are there, and of what weight?",
            {"pallets": 9, "weight": 4115},
            "table",
        ),
        Ask(
            "What are the fuel surcharge and the seal number?",
            {"fuel_surcharge": 184.2, "seal_number": "SL-00731"},
            "scanned_form",
        ),
    ]


def claim(sheet: Sheet) -> list[Ask]:
    sheet.title("Property claim")
    sheet.section("Policy")
    values = {"Policy number": "HP-5521-08", "Policyholder": "Alex Specimen", "Date of loss": "2031-01-27"}
    sheet.fields(values | {"Amount claimed": "$3,875.50", "Police report": ""}, fillable=True)
    sheet.section("Cause of loss")
    sheet.checkboxes({"Fire": False, "Water": True, "Theft": False})
    sheet.paragraph(
        "A pipe burst in the upstairs bathroom during the night. The kitchen ceiling and the",
        "floor below it were soaked, and a plumber closed the main valve the next morning.",
    )
    return [
        Ask(
            "What are the policy number, the policyholder and the date of loss?",
            {"policy_number": "HP-5521-08", "policyholder": "Alex Specimen", "date_of_loss": "2031-01-27"},
            "form",
        ),
        Ask(
            "What amount is claimed, and what police report, if any, is given?",
            {"amount_claimed": 3875.5, "police_report": None},
            "form blank_field",
        ),
        Ask(
            "Which causes of loss are ticked: fire, water, theft?",
            {"fire": False, "water": True, "theft": False},
            "checkbox",
        ),
    ]


def statement(sheet: Sheet) -> list[Ask]:
    sheet.title("Account statement")
    sheet.fields({"Account holder": "Imaginary Garden Club", "Account number": "0048-1126-93"})
    sheet.section("Transactions")
    sheet.table(
        ["Date", "Description", "Amount", "Balance"],
        ["2031-05-02", "Plant sale", "612.75", "2,112.75"],
        ["2031-05-13", "Hall rent", "-350.00", "1,762.75"],
        ["2031-05-21", "Seed order", "-89.15", "1,673.60"],
    )
    sheet.fields({"Opening balance": "1,500.00", "Closing balance": "1,673.60"})
    return [
        Ask(
            "Who is the account holder, and what is the account number?",
            {"account_holder": "Imaginary Garden Club", "account_number": "0048-1126-93"},
            "form",
        ),
        Ask(
            "What are the date and the amount of the hall rent?",
            {"date": "2031-05-13", "amount": -350},
            "table",
        ),
        Ask("What is the closing balance?", {"closing_balance": 1673.6}, "form"),
    ]


def lease(sheet: Sheet) -> list[Ask]:
    sheet.title("Notice of lease renewal")
    sheet.paragraph(
        "This notice concerns the workshop at 18 Makebelieve Lane, which is let to Mock Cycle",
        "Repairs. The present lease ends on August 31, 2031. The landlord offers to renew it",
        "for a further term of 24 months, on the terms below.",
    )
    sheet.section("Rent")
    sheet.paragraph(
        "The monthly rent will be $1,245.00, payable on the first day of each month. The",
        "deposit of $2,300.00 that is now held will carry over, and no more is owed.",
    )
    return [
        Ask(
            "Who is the tenant, and on what date does the present lease end?",
            {"tenant": "Mock Cycle Repairs", "end_date": "2031-08-31"},
            "reading_order",
        ),
        Ask(
            "What are the monthly rent and the deposit?",
            {"monthly_rent": 1245, "deposit": 2300},
            "reading_order",
        ),
    ]


# File name, domain, and what draws it. A JPEG is a scan.
DOCUMENTS: list[tuple[str, str, Callable[[Sheet], list[Ask]]]] = [
    ("invoice.pdf", "finance", invoice),
    ("statement.pdf", "finance", statement),
    ("membership.pdf", "forms", membership),
    ("claim.pdf", "forms", claim),
    ("freight_bill.jpg", "trade", freight_bill),
    ("lease.pdf", "trade", lease),
]
