from tests.docs.references import REFERENCES, up_to_date

for page in REFERENCES:
    page.write_text(up_to_date(page))
