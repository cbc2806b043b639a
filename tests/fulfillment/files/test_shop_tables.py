import io
from datetime import time
from decimal import Decimal

import pytest
import xlsxwriter

from reach_agents import ReachError
from reach_agents.formats import InputFile
from reach_fulfillment.files.shop import read_shop

CLEAN = "sku,name,price,weight_kg\nA1,Crème pot,1299.50,0.35\n007,Tea,3,1.2\n"
POTS = [("A1", "Crème pot", Decimal("1299.5"), Decimal("0.35")), ("007", "Tea", 3, Decimal("1.2"))]


def read(content, kind=None, **columns):
    content = content if isinstance(content, bytes) else content.encode()
    return read_shop([InputFile("x.csv", content, columns=columns)], kind)


def products(shop):
    return [(row.sku, row.name, row.price, row.weight_kg) for row in shop.products]


def workbook(**sheets):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("0.35", "3.5E-01"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n,,,\r\n"),
        "Price list, spring\n\n" + CLEAN + "Total,,1302.50,\n",
        "sep=;\nSKU;Title;Price (€);Weight (g)\nA1;Crème pot;1.299,50 €;350\n007;Tea;3;1.200\n",
        'Item No.,Product Name,Unit Price,Weight\nA1,Crème pot,"£1,299.50",350 g\n007,Tea,£3,1.2kg',
        "货号,商品名称,单价(元),重量（克）\nA1,Crème pot,1299.5元,350\n007,Tea,3,1200".encode(
            "gbk"
        ),
        "sku|name|price|weight|weight unit\nA1|Crème pot|1 299,5|350|g\n007|Tea|3|2,4|斤\n",
        workbook(
            Notes=[["Ask before editing"]],
            Items=[["Prices"], [], ["SKU", "Name", "Price", "Weight kg"], *POTS],
        ),
    ],
    ids=range(10),
)
def test_products_read_the_same_however_they_were_saved(content):
    assert products(read(content)) == POTS


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ('sku,name,price\nA,"Two\nlines",1\n\nB,Mug,free', "line 5: price is 'free'"),
        ("sku;name;price\nA;Mug;1.234", "line 2: .* may be 1.234 or 1234"),
        ("sku,name,price\nA,Mug,£1\nB,Cup,$2", "line 3: .* one currency"),
        ("sku,name,price\nA,Mug,-1", "not negative"),
        ("sku,name,weight\nA,Mug,350", "unit is unknown"),
        ("sku,name,price\nA,Mug,1,299", "line 2: it has more cells"),
        ("sku,name\n5.01E+12,Mug", "rounded"),
        ('sku,name\nA,"Mug\nB,Cup', "line 2: .* quotes"),
        ("sku,name,price,Price\nA,Mug,1,2", "two columns"),
        ("sku,name\n,Mug\n,Cup", "line 2: it has no sku.*\n.*line 3"),
        ("sku,warehouse,qty\nA,Leeds,2.5", "whole number"),
        ("sku,qty\nA,50\nB,-2", "line 3: .* level below zero or a change"),
        ("sku,qty\nA,+50\nB,0", "line 3: .* no change or an empty shelf"),
        ("sku,qty,received\nA,50,48", "line 2: .* both a level"),
        ("sku,on hand,available\nA,,3", "line 2: it has no count"),
        ("Handle,Title,SKU,COO,Leeds\nmug,Mug,A,,3", "all states"),
        ("ref,name\nA,Mug", "no column for sku.*--map sku=HEADING"),
        ("order,sku,name,qty\n1,A,Mug,2", "reach submit"),
        ("carrier,zone,price,days\nPost,Narnia,1,2", "not a country"),
        ("sku,name\n", "no rows"),
        ("", "empty"),
        (b"PK\x03\x04 cut short", "cannot open"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_line_and_cause(content, fault):
    with pytest.raises(ReachError, match=fault):
        read(content)


@pytest.mark.parametrize("name", ["−2", "\x1b[32mKöln", "开锋烘弊" * 9, "℃ µ ㎡ №"])
def test_utf_8_is_never_taken_for_another_encoding(name):
    assert read(CLEAN + f"B,{name},1,1").products[-1].name == name


def test_a_map_names_or_ignores_a_column_and_unused_ones_are_told():
    shop = read("ref,name,price,wieght\nA,Mug,ask,3", sku="Ref", price="")
    assert products(shop) == [("A", "Mug", None, None)]
    assert "price, wieght" in shop.notes[0]


def test_shopify_variants_are_products_and_image_rows_are_not():
    shop = read(
        "Handle,Title,Option1 Value,Variant SKU,Variant Grams,Variant Inventory Qty,"
        "Variant Price,Variant Requires Shipping,Image Src,Variant Weight Unit\n"
        "hat,Sun hat,Small,HAT-S,120,4,9.00,true,a.jpg,lb\n"
        "hat,,Extra Large,,0,-2,11.00,true,,lb\n"
        "hat,,,,,,,,b.jpg,\n"
        "card,Gift card,Default Title,,0,,25,false,,kg\n"
        "cap,Cap,Default Title,,90,1,5,true,,kg\n"
    )
    assert products(shop) == [
        ("HAT-S", "Sun hat - Small", 9, Decimal("0.12")),
        ("hat-extra-large", "Sun hat - Extra Large", 11, None),
        ("cap", "Cap", 5, Decimal("0.09")),
    ]
    assert [count.units for count in shop.stock] == [4, 0, 1]


def test_what_shopify_does_not_sell_or_ship_is_left_out_with_all_its_variants():
    shop = read(
        "URL handle,Title,Type,Status,Option1 value,SKU,Weight value (grams),Inventory quantity\n"
        "old,Old hat,,archived,S,OLD-S,1,1\n"
        "old,,,,M,OLD-M,1,1\n"
        "next,Next hat,,Draft,S,NEXT,1,1\n"
        "vr,Headset,Virtual,unlisted,Default Title,'007,300,4\n"
    )
    assert products(shop) == [("007", "Headset", None, Decimal("0.3"))]
    assert [(count.sku, count.net) for count in shop.stock] == [("007", True)]
    assert "OLD-S, OLD-M, NEXT" in shop.notes[0]


def test_a_woocommerce_variation_inherits_and_only_goods_that_ship_are_products():
    shop = read(
        "ID,Type,SKU,Name,Published,In stock?,Stock,Weight (kg),Parent,Attribute 1 value(s)\n"
        "2,variation,TEE-S,Tee - S,1,1,'-2,,TEE,S\n"
        '1,variable,TEE,Tee,1,1,30,0.2,,"S, M, L"\n'
        "3,variation,TEE-M,,1,1,5,0.3,TEE,M\n"
        "4,variation,,Tee,1,1,parent,,id:1,L\n"
        "5,variation,TEE-XL,Tee - XL,0,1,1,,TEE,XL\n"
        '6,"simple, downloadable, virtual",SONG,Song,1,1,,,,\n'
        '7,"simple, downloadable",LP,Record,0,1,,0.4,,\n'
        "8,grouped,SET,Set,1,1,,,,\n"
        "9,external,,Poster,1,1,,,,\n"
        "10,variable,,Cap,'-1.0,1,,,,\n"
        "11,variation,CAP-S,Cap - S,1,1,,,id:10,S\n"
    )
    assert [(sku, name, str(kg)) for sku, name, _, kg in products(shop)] == [
        ("TEE-S", "Tee - S", "0.2"),
        ("TEE-M", "Tee - M", "0.3"),
        ("tee-l", "Tee - L", "0.2"),
        ("LP", "Record", "0.4"),
    ]
    assert (figures(shop), shop.movements) == ([("TEE-S", 0), ("TEE-M", 5)], [])
    assert any("Tee is shared" in note for note in shop.notes)
    assert not read("Type,SKU,Name,In stock?\nsimple,A,Mug,1").stock


def test_a_plain_list_leaves_out_what_it_marks_as_never_shipped():
    shop = read(
        "sku,name,type,status,requires shipping\n"
        "A,Drive,External,,\nB,Mug,,Archived,\nC,Course,,active,no\nD,Book,virtual,,"
    )
    assert [row.sku for row in shop.products] == ["A"]


def figures(shop):
    """A count is a number, and a movement is text with a sign."""
    moved = [(each.sku, f"{each.units:+}") for table in shop.movements for each in table]
    return [(count.sku, count.units) for count in shop.stock] + moved


SHOPIFY = "Handle,Title,SKU,Location,Available (not editable),On hand (current),On hand (new)\n"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("sku,available,on hand\nA,2,10", 10),
        ("sku,On hand (new),On hand (current)\nA,,10", 10),
        ("sku,available,committed\nA,-2,8", 6),
        ("sku,on_hand,reserved,available\nA,10,8,2", 10),
        (SHOPIFY + "mug,Mug,A,Leeds,2,10,7", 7),
        (SHOPIFY + "mug,Mug,A,Leeds,2,10,", 10),
        (SHOPIFY + "mug,Mug,A,Leeds,-3,-3,", 0),
        (SHOPIFY + "mug,Mug,A,Leeds,2,10,Not stocked", 0),
        (SHOPIFY + "mug,Mug,A,Leeds,not stocked,not stocked,", 0),
        ("sku,Unavailable (not editable),Committed,Available,On hand\nA,3,2,5,10", 7),
        ("sku,unavailable,On hand (current),On hand (new)\nA,3,10,20", 17),
        ("sku,name,on hand,qty unavailable\nA,Mug,2,3", 0),
        ("sku,unavailable,committed,available\nA,3,2,5", 7),
        ("sku,qty\nA,5E+01", 50),
        ("sku,available\nA,+50", "+50"),
        ("sku,name,stock\nA,Mug,'+50", "+50"),
        ("sku,on hand\nA,＋５０", "+50"),
        ("sku,qty\nA,−3", "-3"),
        ("sku,name,Qty received\nA,Mug,50", "+50"),
        (workbook(A=[["SKU", "Adjustment"], ["A", -3]]), "-3"),
        (workbook(A=[["SKU", "Stock"], ["A", "+50"]]), "+50"),
    ],
    ids=range(21),
)
def test_a_figure_is_read_as_a_count_of_the_shelf_or_as_a_movement(content, expected):
    assert figures(read(content)) == [("A", expected)]


def test_a_column_that_is_named_by_hand_is_the_only_figure():
    content = "sku,on hand,qty,received\nA,1,2,3"
    assert figures(read(content, available="qty")) == [("A", 2)]
    assert figures(read(content, change="qty")) == [("A", "+2")]
    assert figures(read(content, available="")) == [("A", "+3")]


def test_one_workbook_holds_stock_warehouses_and_rates_in_everyday_words():
    shop = read(
        workbook(
            A=[["Location", "SKU", "Description", "On hand"], ["West", 1001, "Mug", 1200]],
            B=[
                ["Warehouse", "City", "Country", "Cut-off", "Working days", "Street", "Zip", "Tel"],
                [
                    "West",
                    "Portland",
                    "United States",
                    "4:30 pm",
                    "Sun to Tue",
                    "1 Dock St",
                    97201,
                    "555",
                ],
            ],
            C=[
                ["Courier", "Countries", "Max weight (lb)", "Rate", "Transit days"],
                ["Post", "UK, Germany", 10, 4.125, "2-3 days"],
            ],
        )
    )
    [count], [(_, warehouse)], [(_, rate)] = shop.stock, shop.warehouses, shop.rates
    assert (count.sku, count.warehouse, count.units, shop.products) == ("1001", "West", 1200, [])
    assert (warehouse.timezone.key, warehouse.cutoff) == ("America/Los_Angeles", time(16, 30))
    assert warehouse.working_days == ["Mon", "Tue", "Sun"]
    assert (warehouse.street, warehouse.postcode, warehouse.phone) == ("1 Dock St", "97201", "555")
    assert (rate.zone, rate.price, rate.days) == (["GB", "DE"], Decimal("4.125"), 3)
    assert rate.max_kg == Decimal("4.5359237")
