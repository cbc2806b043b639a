import csv,json,random
P=[]
for k,n,z,cs,ss,p,w in [("SW","Crew Sweatshirt","圆领运动衫",[("G","Green","绿色"),("B","Burgundy","酒红色")],"S M L XL",32,.5),("GI","Fleece Gilet","抓绒马甲",[("K","Black","黑色"),("O","Olive","")],"S M L XL",28,.35),("OX","Oxford Shirt","",[("B","Blue",""),("P","Pink","")],"S M L",36,.3)]:
 for c,cn,cz in cs:
  for s in ss.split(): P.append((f"{k}-{c}-{s}",f"{n} - {cn} / {s}",f"{cz}{z}{s}码" if cz else "",p,w))
for s in range(5,11): P.append((f"TR-{s}",f"Trail Trainers - Size {s}",f"{s}码越野鞋",62,.8))
for a in (32,34,36):
 for b in (30,32): P.append((f"CH-{a}{b}",f"Chino Trousers - W{a} / L{b}","",42,.55))
for r in """BEAN-M,Ribbed Beanie - Mustard,,13,.1
BEAN-C,Ribbed Beanie - Charcoal,,13,.1
SCARF,Lambswool Scarf,围巾,26,.2
UMB,Folding Umbrella,雨伞|折叠伞,16,.35
PAN-20,Cast Iron Skillet 20cm,20厘米铸铁煎锅,24,1.4
PAN-28,Cast Iron Skillet 28cm,28厘米铸铁煎锅,35,2.5
CAF,Cafetiere,法压壶,21,.6
WHISK,Balloon Whisk,打蛋器,6.5,.1
PIN,Beech Rolling Pin,擀面杖,11,.45
COL,Enamel Colander,,17,.5
GRIND,Pepper Mill,胡椒研磨器,19,.3
SCALE,Kitchen Scales,厨房秤,23,.6
BOWL-W,Cereal Bowl - White,白色麦片碗,7,.35
BOWL-Y,Cereal Bowl - Yellow,黄色麦片碗,7,.35
TUMB,Glass Tumbler,玻璃杯,3.5,.25
TUMB-24,Glass Tumbler Case of 24,,70,6.4
SOAP,Lavender Soap,薰衣草皂,4,.12
SOAP-36,Lavender Soap Case of 36,,115,4.5
OIL-250,Olive Oil 250ml,,6,.45
OIL-500,Olive Oil 500ml,500毫升橄榄油,10,.85
OIL-1L,Olive Oil 1L,1升橄榄油,18,1.5
HON-340,Heather Honey 340g,,8,.55
HON-900,Heather Honey 900g,,19,1.3
SALT-200,Sea Salt Flakes 200g,,3,.22
SALT-1K,Sea Salt Flakes 1kg,,11,1.05
NAP-4,Cotton Napkins 4-Pack,餐巾,14,.2
COAST,Slate Coaster,杯垫,3,.15
DIFF,Reed Diffuser,香薰,18,.4
VASE,Stoneware Vase,花瓶,27,.9
FRAME,Brass Photo Frame,相框,15,.35
JIG,Harbour Jigsaw,拼图,14,.6
20871,Picnic Blanket,野餐垫,38,1.1
FUDGE,Vanilla Fudge,,4.5,.17
KEY,Leather Keyring,钥匙扣,5,.03""".split("\n"):
 a=r.split(",");P.append((*a[:4],float(a[4])))
with open("products.csv","w") as f:
 w=csv.writer(f,lineterminator="\n");w.writerow("sku name aliases price weight_kg".split());w.writerows(P)
open("warehouses.csv","w").write("code,city,country,timezone,cutoff\nUK1,Coventry,GB,Europe/London,14:30\nUS1,Indianapolis,US,America/Indiana/Indianapolis,16:00\n")
O=[]
def C(t,l,p,d=None,a=None): O.append(dict(text=t,lines=[dict(sku=x.split(":")[0],quantity=int(x.split(":")[1])) for x in l.split()],place=p if "/" in p else p+"/GB",deadline=d and f"2027-01-{d:02}",address_has=a and a.split("|")))
def N(t): O.append(dict(text=t,lines=None,place=None,deadline=None,address_has=None))
C("Morning all,\n\nHappy New Year! Christmas cleaned us out, which is a nice problem to have. Could we have 12 reed diffusers and 8 stoneware vases sent to 41 Sharrow Vale Road, Sheffield S11 8ZA?\n\nAll the best,\nPhilippa","DIFF:12 VASE:8","Sheffield",a="41 Sharrow Vale Road|S11 8ZA")
C("3 cafetieres nottingham pls","CAF:3","Nottingham")
C("Green crew sweatshirts for the rowing club: 4 S, 9 M, 7 L, 2 XL. Deliver to The Boathouse, 6 Riverside Way, Nottingham NG2 1DP.","SW-G-S:4 SW-G-M:9 SW-G-L:7 SW-G-XL:2","Nottingham",a="6 Riverside Way|NG2 1DP")
C("PURCHASE ORDER 77314\nDate: 2 January 2027\n\nBill to:\nHartwell Stores Ltd\n9 Bridge Street\nManchester M3 3BZ\n\nShip to:\nHartwell Stores Goods In\nUnit 4, 18 Dock Road\nLiverpool L3 4BQ\n\nSKU | Description | Qty | Unit | Total\nCOL | Enamel Colander | 10 | 17.00 | 170.00\nWHISK | Balloon Whisk | 20 | 6.50 | 130.00\n\nSubtotal 300.00\nVAT 60.00\nTotal £360.00\nTerms: 30 days net","COL:10 WHISK:20","Liverpool",a="Unit 4|18 Dock Road|L3 4BQ")
C("Hey folks! I'd love two of the 28cm cast iron skillets. My address is 1820 Larimer St, Apt 5C, Denver, CO 80202. Thanks so much! - Renee","PAN-28:2","Denver/US",a="1820 Larimer St|Apt 5C|80202")
C("<html><body><p>Dear Sales,</p><p>Please supply:</p><ul><li>6 &times; Pepper Mill</li><li>4 &times; Kitchen Scales</li></ul><p>Delivery to 27 Raeburn Place, Edinburgh EH4 1HU</p><p>Regards,<br>Moira Laing</p></body></html>","GRIND:6 SCALE:4","Edinburgh",a="27 Raeburn Place|EH4 1HU")
C("Yes, go ahead with 15 picnic blankets to Cardiff.\n\nOn Wed, 30 Dec 2026 at 11:02, Sales <sales@example.com> wrote:\n> We can do up to 40 picnic blankets at £38 each.\n> How many would you like?","20871:15","Cardiff")
C("Hello, one pair of trail trainers in a size 8 please, to 12 Alder Close, Swindon SN2 2QJ. If I'm out leave them in the porch.","TR-8:1","Swindon",a="12 Alder Close|SN2 2QJ")
C("Chinos 34 waist 32 leg, three pairs. Going to Glasgow. Cheers, Dougie","CH-3432:3","Glasgow")
C("Dear Sir or Madam,\n\nI should like to order a lambswool scarf for my sister, who turns eighty this month. It must reach her by 14 January. Her address is Mrs E. Tranter, 3 Orchard Lane, Hereford HR1 1AB.\n\nYours faithfully,\nGordon Pyle","SCARF:1","Hereford",14,"Tranter|3 Orchard Lane|HR1 1AB")
C("need 2 cases of glass tumblers for the bar, Chicago IL, by Friday","TUMB-24:2","Chicago/US",8)
C("Please send 10 leather keyrings to Leicester.\n\nTa,\nBal\n\nPS - stick 5 slate coasters in as well","KEY:10 COAST:5","Leicester")
C("6 folding umbrellas to Manchester. Sorry, make that 8.","UMB:8","Manchester")
C("can i get 4 peper mills and 2 enamel colandars sent to Liverpool thx","GRIND:4 COL:2","Liverpool")
C("Deli restock:\n- Olive oil 500ml x 24\n- Heather honey 340g x 18\n- Sea salt flakes 200g x 12\n- Vanilla fudge x 30\n\nTo: Marlowe's Deli, 55 Elm Hill, Norwich NR3 1HG\nPlease pack the glass well.","OIL-500:24 HON-340:18 SALT-200:12 FUDGE:30","Norwich",a="55 Elm Hill|NR3 1HG")
C("We've got 7 drivers and each needs 2 black fleece gilets in large. Send to the depot in Wolverhampton.","GI-K-L:14","Wolverhampton")
C("Two dozen slate coasters to Southampton, please. We're shut on Tuesday for stocktaking.","COAST:24","Southampton")
C("Item\tQty\tPrice\tAmount\nBrass Photo Frame\t6\t$15.00\t$90.00\nHarbour Jigsaw\t10\t$14.00\t$140.00\nTotal\t\t\t$230.00\n\nShip to: Gull & Anchor, 88 Exchange St, Portland, ME 04101","FRAME:6 JIG:10","Portland/US",a="88 Exchange St|04101")
C("A medium pink oxford shirt to Bristol please\n\nSent from my iPhone","OX-P-M:1","Bristol")
C("Hi Tom,\n\nLovely to meet you at the trade fair. We'll start with 20 mustard beanies and 20 charcoal beanies, delivered to 14 Stramongate, Kendal LA9 4BN.\n\nWarm wishes,\nAnneka Rhodes\nOwner, Fell & Thread\n2 Castle Street, Carlisle CA3 8SY\n01632 960214 | anneka@example.com","BEAN-M:20 BEAN-C:20","Kendal",a="14 Stramongate|LA9 4BN")
C("Ship to Seattle, WA: 5 balloon whisks, 5 beech rolling pins, 1 kitchen scales.","WHISK:5 PIN:5 SCALE:1","Seattle/US")
C("half a dozen yellow cereal bowls + half a dozen white cereal bowls -> Leeds","BOWL-Y:6 BOWL-W:6","Leeds")
C("Subject: Soap for the guest house\n\nHello again,\nOne case of lavender soap, please. Seaview House, 20 Esplanade, Scarborough YO11 2AQ. Ring the bell at the side door.\nMaureen","SOAP-36:1","Scarborough",a="20 Esplanade|YO11 2AQ")
C("Please put through 9 stoneware vases for London. Our PO number is 4500982, do quote it on the invoice.","VASE:9","London")
C("Trail trainers\nsize 6 x 2\nsize 7 x 3\nsize 9 x 1\nsize 10 x 1\n\nDeliver to Aberdeen AB10 1XG, 70 Holburn Street","TR-6:2 TR-7:3 TR-9:1 TR-10:1","Aberdeen",a="70 Holburn Street|AB10 1XG")
C("Good afternoon. We require 16 bottles of 1 litre olive oil no later than January 12th. Trattoria Bellini, 310 Hanover St, Boston, MA 02113. Call 617-555-0142 on arrival.","OIL-1L:16","Boston/US",12,"310 Hanover St|02113")
C("I dropped mine this morning and can't function without it! One cafetiere to Flat 2, 9 Brunswick Square, Bristol BS2 8PE please.","CAF:1","Bristol",a="Flat 2|9 Brunswick Square|BS2 8PE")
C("20871 x 4\nDIFF x 6\nKEY x 25\nship Milton Keynes","20871:4 DIFF:6 KEY:25","Milton Keynes")
C("New order: 3 Harbour jigsaws to Derby.\n\n-----Original Message-----\nFrom: Colin Webb <colin@example.com>\nSent: 07 December 2026 10:14\nTo: Orders\nSubject: jigsaws\n\nPlease send 12 Harbour jigsaws to Derby.","JIG:3","Derby")
C("Could you gift wrap one brass photo frame and post it to Nia Bevan, 8 Walter Road, Swansea SA1 5NF? No prices in the box please, it's a present.","FRAME:1","Swansea",a="Nia Bevan|8 Walter Road|SA1 5NF")
C("Howdy, we'll take ten olive fleece gilets in XL. 2200 S Lamar Blvd, Suite B, Austin, Texas 78704. Loading dock is around back.","GI-O-XL:10","Austin/US",a="2200 S Lamar Blvd|Suite B|78704")
C("5 burgundy sweatshirts in small and the same number in medium, to Sunderland","SW-B-S:5 SW-B-M:5","Sunderland")
C("Hiya 😊 2 reed diffusers and a vanilla fudge to Bradford please! Thank youuu x","DIFF:2 FUDGE:1","Bradford")
C("Following our call on 29 December, please dispatch 14 enamel colanders to Stoke-on-Trent.","COL:14","Stoke-on-Trent")
C("PLEASE SEND 30 LEATHER KEYRINGS AND 12 FOLDING UMBRELLAS TO THE PIER KIOSK, 101 PROMENADE, BLACKPOOL FY1 5AA. THANK YOU. RON","KEY:30 UMB:12","Blackpool",a="101 PROMENADE|FY1 5AA")
C("Name: Tessa Okafor\nEmail: tessa@example.com\nPhone: 404-555-0177\nProduct: Oxford Shirt - Blue / L\nQuantity: 2\nShipping address: 675 Ponce de Leon Ave NE, Atlanta, GA 30308\nComments: none","OX-B-L:2","Atlanta/US",a="675 Ponce de Leon Ave NE|30308")
C("3 packs of the cotton napkins to Edinburgh, no hurry at all.","NAP-4:3","Edinburgh")
C("Our cookery classes are filling up nicely, so we need 12 rolling pins and 12 whisks. Please get them to us by Wednesday 13 January. 5 Walcot Street, Bath BA1 5BN.","PIN:12 WHISK:12","Bath",13,"5 Walcot Street|BA1 5BN")
C("4 jars heather honey, the 900g ones. Inverness IV1 1HT, 16 Church Street.","HON-900:4","Inverness",a="16 Church Street|IV1 1HT")
C("Send the invoice to our head office in London and the goods to Sheffield: 18 pepper mills.","GRIND:18","Sheffield")
C("1) Chino Trousers W32 L30 - 2\n2) Chino Trousers W36 L32 - 4\n3) Oxford Shirt Blue M - 6\n\nAddress: 420 Broadway, Nashville, TN 37203","CH-3230:2 CH-3632:4 OX-B-M:6","Nashville/US",a="420 Broadway|37203")
C("Hi, the scarves we had in November sold really well. Please send another 15 lambswool scarves to Glasgow.","SCARF:15","Glasgow")
C("2x 20cm skillet, 1x 28cm skillet. Philadelphia. Thanks","PAN-20:2 PAN-28:1","Philadelphia/US")
C("<div dir=\"ltr\">Hi there,<div><br></div><div>I&#39;d like 7 picnic blankets shipped to 1500 Hennepin Ave, Minneapolis, MN 55403.</div><div><br></div><div>Best,</div><div>Lars</div></div>","20871:7","Minneapolis/US",a="1500 Hennepin Ave|55403")
C("Please deliver 40 slate coasters to Belfast.\n\nCiara Doyle\nEvents Manager\n\nThis email and any attachments are confidential and intended solely for the addressee. If you have received it in error, please notify the sender and delete it. Please consider the environment before printing.","COAST:40","Belfast")
C("Six bags of sea salt flakes, 1kg size, for the chippy. 33 Newland Avenue, Hull HU5 3BE. Someone's in from 10am.","SALT-1K:6","Kingston upon Hull",a="33 Newland Avenue|HU5 3BE")
C("One stoneware vase to Leicester - no wait, I'll be at Mum's, send it to Nottingham.","VASE:1","Nottingham")
C("Order for Brighton shop (62 North Road, Brighton BN1 1YD)\n\nreed diffuser ..... 10\nphoto frame ..... 5\nvanilla fudge ..... 24","DIFF:10 FRAME:5 FUDGE:24","Brighton",a="62 North Road|BN1 1YD")
C("Would you be so kind as to send us eleven kitchen scales? We are in Manchester. Many thanks indeed.","SCALE:11","Manchester")
C("PO# 2027-004\nVendor: Larkfield Supply\nBILL TO: Juniper Home LLC, PO Box 410, Dayton, OH 45401\nSHIP TO: Juniper Home, 1214 Vine St, Cincinnati, OH 45202\nRequired by: 01/20/2027\n\n3 Glass Tumbler Case of 24 @ $70.00 = $210.00\n12 Cereal Bowl - White @ $7.00 = $84.00\n\nOrder total: $294.00\nAuthorized by: D. Feld","TUMB-24:3 BOWL-W:12","Cincinnati/US",20,"1214 Vine St|45202")
C("just 5 single bars of lavender soap, not the case. Leeds","SOAP:5","Leeds")
C("Black gilets: S x3 / M x5 / L x5\nOlive gilets: M x2 / L x4\nAll to Coventry.","GI-K-S:3 GI-K-M:5 GI-K-L:5 GI-O-M:2 GI-O-L:4","Coventry")
C("Hope you had a restful break. Snow's a foot deep here! We'd like to order 25 charcoal ribbed beanies for 90 Church St, Burlington, VT 05401.\n\nStay warm,\nHank","BEAN-C:25","Burlington/US",a="90 Church St|05401")
C("8 cafetieres to Cardiff please. I'll pay the invoice on the 15th.","CAF:8","Cardiff")
C("pls snd 3 foldng umbrellas 2 Liverpool","UMB:3","Liverpool")
C("For the college shop: 20 x Harbour Jigsaw. Deliver c/o The Porters' Lodge, 11 Trumpington Street, Cambridge CB2 1QA. Signature required.","JIG:20","Cambridge",a="11 Trumpington Street|CB2 1QA")
C("I want to buy an extra large green sweatshirt and a mustard beanie.\n\nMarcus Bell\n742 Divisadero St\nSan Francisco CA 94117","SW-G-XL:1 BEAN-M:1","San Francisco/US",a="742 Divisadero St|94117")
C("Olive oil 250ml, qty 48, for our hampers. Needed in Sheffield by 2027-01-18.","OIL-250:48","Sheffield",18)
C("Hi both,\nCan we have 6 picnic blankets for the Exeter branch, 19 Gandy Street, EX4 3LS? All in one box if you can, and as little plastic as possible.\nJ","20871:6","Exeter",a="19 Gandy Street|EX4 3LS")
C("4 each of the pepper mill, the balloon whisk and the enamel colander. Destination Houston, TX.","GRIND:4 WHISK:4 COL:4","Houston/US")
C("Size 5 trail trainers, 2 pairs, for my twins. 28 Mill Lane, Stockport SK5 6PP. Mobile for the courier 07700 900381","TR-5:2","Stockport",a="28 Mill Lane|SK5 6PP")
C("sku,qty\nHON-340,12\nOIL-500,6\nNAP-4,8\n\nDeliver to: 7 Fossgate, York YO1 9TA","HON-340:12 OIL-500:6 NAP-4:8","York",a="7 Fossgate|YO1 9TA")
C("We've been trading since 1987 and have never stocked fudge, so here goes: 50 vanilla fudge to Bournemouth, please.","FUDGE:50","Bournemouth")
C("Need by Thursday: three brass photo frames. London.","FRAME:3","London",7)
C("Dear team\n\nPlease send 10 white cereal bowls (not the yellow) to Little Acorns Nursery, 44 Oxford Road, Reading RG1 7LA.\n\nThank you\nSunita","BOWL-W:10","Reading",a="44 Oxford Road|RG1 7LA")
C("Let's do 18 lambswool scarves, shipping to 215 W 18th St, Floor 3, New York, NY 10011. Please email tracking to ops@example.com.","SCARF:18","New York/US",a="215 W 18th St|Floor 3|10011")
C("<table><tr><th>Product</th><th>Qty</th></tr><tr><td>Stoneware Vase</td><td>3</td></tr><tr><td>Slate Coaster</td><td>16</td></tr></table><p>Ship to: Glasgow</p>","VASE:3 COAST:16","Glasgow")
C("a pair of chinos, 36/30, to 5 Station Road, Luton LU1 2LT. ta","CH-3630:1","Luton",a="5 Station Road|LU1 2LT")
C("Apologies for the weekend email. 2 kitchen scales and 3 cafetières for our Leeds café, when you get a moment.","SCALE:2 CAF:3","Leeds")
C("Could I order 6 glass tumblers? Just the six loose ones. Mark the parcel FRAGILE. 901 E Roosevelt St, Phoenix AZ 85006","TUMB:6","Phoenix/US",a="901 E Roosevelt St|85006")
C("Hi Jen, thanks for the prices. We'll have 12 blue Oxford shirts in small, sent to Southampton.\n\n> Oxford shirts are £36 each.\n> We also have 30 pink in medium if that helps.\n> Jen","OX-B-S:12","Southampton")
C("* 2 x Crew Sweatshirt (Burgundy, L)\n* 1 x Fleece Gilet (Olive, S)\n\nPost to Owen Pritchard, 17 Bridge Row, Chester CH1 1NW\n\nGet Outlook for Android","SW-B-L:2 GI-O-S:1","Chester",a="Owen Pritchard|17 Bridge Row|CH1 1NW")
C("One hundred leather keyrings for delegate bags please. They have to be with us on or before 22nd Jan. Conference Office, 2 Broad Street, Birmingham B1 2EA","KEY:100","Birmingham",22,"2 Broad Street|B1 2EA")
C("Los Angeles store needs 9 reed diffusers. Please ship. Thx, Val","DIFF:9","Los Angeles/US")
C("5 rolling pins and 2 colanders to Bristol.\nCorrection: 3 colanders, not 2.","PIN:5 COL:3","Bristol")
C("We have moved! Please send 14 packs of cotton napkins to our new address, 23 Bailgate, Lincoln LN1 3AP.","NAP-4:14","Lincoln",a="23 Bailgate|LN1 3AP")
C("Account 30418 / ref JAN-A\n2 cs lavender soap (36 per case)\nDel: Portsmouth PO1 3HH, 12 Queen Street","SOAP-36:2","Portsmouth",a="12 Queen Street|PO1 3HH")
C("My neighbour recommended you. I'd like a half-litre bottle of olive oil and a 340g jar of honey, delivered to 6 Tower Street, Ipswich, Suffolk IP1 3BE. Kind regards, Beryl (Mrs)","OIL-500:1 HON-340:1","Ipswich",a="6 Tower Street|IP1 3BE")
C("Attn: Receiving\nBlue Heron Mercantile\n3300 SE Belmont St\nPortland, OR 97214\n\nPlease ship 8 folding umbrellas and 4 picnic blankets to the address above. Gate code 4471.","UMB:8 20871:4","Portland/US",a="3300 SE Belmont St|97214")
C("Twenty-four yellow cereal bowls to Edinburgh, and please confirm receipt of this email by Monday.","BOWL-Y:24","Edinburgh")
C("hi its dev from the bistro can you send 6 cast iron skillets 20cm and 2 pepper mills to leicester cheers mate","PAN-20:6 GRIND:2","Leicester")
C("Pink Oxford shirt, size L: 3\nChino trousers, waist 32, inseam 32: 3\nDeliver by January 15 to 1100 Main St, Kansas City, MO 64105, USA","OX-P-L:3 CH-3232:3","Kansas City/US",15,"1100 Main St|64105")
C("Hello,\n\n7 Harbour jigsaws to Nottingham please.\n\n-- \nIan Frost | The Puzzle Nook\nOpen Tue-Sat 9:30-5\n0115 496 0733\nwww.example.com\n\nP.S. Loved the Christmas card!","JIG:7","Nottingham")
C("Nothing else this week, only 10 heather honey 340g. Same-size boxes please as we stack them. 48 Stockbridge Road, Winchester SO22 6RN","HON-340:10","Winchester",a="48 Stockbridge Road|SO22 6RN")
C("Going to Detroit, Michigan: fleece gilet, black, medium - five of them.","GI-K-M:5","Detroit/US")
C("你好，新年快乐！麻烦发6个花瓶和10个相框到曼彻斯特，谢谢。","VASE:6 FRAME:10","Manchester")
C("法压壶三个 寄伦敦","CAF:3","London")
C("绿色圆领运动衫：S码2件，M码5件，L码3件。收货城市：利物浦","SW-G-S:2 SW-G-M:5 SW-G-L:3","Liverpool")
C("王经理您好：\n\n上次的货卖得很好。这次订围巾20条、雨伞15把，请于1月15日前送到爱丁堡。\n\n祝生意兴隆\n陈丽","SCARF:20 UMB:15","Edinburgh",15)
C("要两双8码越野鞋，地址：25 Gerrard Street, London W1D 6JL，电话 020 7946 0381","TR-8:2","London",a="25 Gerrard Street|W1D 6JL")
C("订单\n1. 打蛋器 x 12\n2. 擀面杖 x 8\n3. 厨房秤 x 2\n发往芝加哥","WHISK:12 PIN:8 SCALE:2","Chicago/US")
C("香薰来5个，哦不对，改成7个，发到格拉斯哥。","DIFF:7","Glasgow")
C("请寄十二个白色麦片碗到纽约，易碎品，麻烦包严实一点。","BOWL-W:12","New York/US")
C("店里有6名员工，每人一件黑色抓绒马甲L码，寄到利兹。","GI-K-L:6","Leeds")
C("老板，1升橄榄油要二十瓶，送到旧金山，不着急。","OIL-1L:20","San Francisco/US")
C("品名\t数量\t单价\t金额\n钥匙扣\t40\t5\t200\n杯垫\t30\t3\t90\n合计：290\n收货地址：668 S King St, Seattle, WA 98104","KEY:40 COAST:30","Seattle/US",a="668 S King St|98104")
C("拼图4盒寄到谢菲尔德，我们周一不营业。","JIG:4","Sheffield")
C("请发野餐垫3张到洛杉矶。\n\n发件人: 刘洋 <liu@example.com>\n发送时间: 2026年12月8日\n主题: 订货\n\n请发野餐垫10张到洛杉矶。","20871:3","Los Angeles/US")
C("我想买一口28厘米铸铁煎锅送给妈妈，寄到英国伯明翰。另外再加一个胡椒研磨器。多谢啦～","PAN-28:1 GRIND:1","Birmingham")
C("相框两打，发票开公司抬头，货发伦敦，1月11号之前要到。","FRAME:24","London",11)
for t in [
"Please send 12 reed diffusers to Sheffield once Margaret has signed it off.",
"6 stoneware vases to Leeds, provided they're the same glaze as the last lot.",
"Hi, we'd like 40 leather keyrings with our crest on, to Edinburgh. Thanks, Fiona",
"4 crew sweatshirts in green to Nottingham please",
"Could you send 2 pairs of trail trainers, size 8 wide, to Bristol?",
"10 olive oil to 55 Elm Hill, Norwich NR3 1HG. Cheers",
"Morning! 8 cafetieres to Cardiff instead, please.",
"Just making sure you got this: 15 picnic blankets to Glasgow.",
"We'll take 20 lambswool scarves at £19 each, delivered to Manchester.",
"5 or 6 pepper mills to Liverpool should do it",
"3 boxes of slate coasters for the Leicester shop please",
"Two enamel colanders to Springfield. Thank you!",
"Please ship 4 kitchen scales to 200 Congress Ave, Austin, CA 78701.",
"Dear all,\n\nPlease arrange collection of 9 brass photo frames from 27 Raeburn Place, Edinburgh EH4 1HU.\n\nBest,\nMoira",
"QUOTATION REQUEST\nShip to: 18 Dock Road, Liverpool L3 4BQ\n\nBalloon Whisk | 50\nBeech Rolling Pin | 50",
"12 Harbour jigsaws to Derby every month, starting now.",
"Send 6 folding umbrellas to London, and a few beanies to go with them.",
"Chino trousers W34 L34 x 2, to Southampton",
"24 sugar-free vanilla fudge to Bournemouth please",
"Can you add 3 reed diffusers to order 5521 going to Leeds?",
"30 white cereal bowls, half to Bristol and half to Cardiff.",
"Automatic reply: Order - 10 cafetieres to Sheffield\n\nI am out of the office until 11 January with limited access to email.",
"Thanks, that's all sorted now.\n\nOn 28 Dec 2026, Priya <priya@example.com> wrote:\n> Please send 5 stoneware vases to Leicester",
"I ordered 2 blue Oxford shirts in M to Coventry on Tuesday.",
"Hello! 7 picnic blankets to Denver, CO please. Don't let them leave before the 20th as the unit isn't ours yet.",
"Pencil us in for 60 mustard beanies, Manchester.",
"8 skillets 28cm to Chicago, IL, with lids.",
"Please send 4 pepper mills to Nottingham to replace the ones that seized up.",
"Item | Qty | Unit | Total\nReed Diffuser | 10 | 18.00 | 18.00\nShip to: Glasgow",
"Subject: 12 lambswool scarves\n\nHi, please send the 21 lambswool scarves to Edinburgh. Rob",
"Could we get 10 leather keyrings on sale or return? 7 Fossgate, York YO1 9TA",
"2 olive gilets size M to my home address, you should have it",
"Good morning,\n6 heather honey 340g and 6 marmalade to 5 Walcot Street, Bath BA1 5BN.\nRegards, Hugh",
"PACKING SLIP 88120\nShipped 30 Dec\n12 x Glass Tumbler\n4 x Cafetiere\nShip to: 420 Broadway, Nashville, TN 37203",
"Five kitchen scales to Liverpool unless Dave has already rung this through.",
"We're down to 3 enamel colanders at the Sheffield shop.",
"Burgundy sweatshirts, 20 in all across S, M and L. Send to Leeds.",
"Please send 16 slate coasters to London.\n\nThanks,\nAmy\n\nP.S. Actually leave it for now, I've found a box in the back.",
"<p>Hi, please send <b>14</b> balloon whisks to Cardiff, plus everything on the attached sheet.</p>",
"1 stoneware vase to Bristol, needs to arrive by 28 December 2026",
"Top us back up to 24 reed diffusers please. Leicester.",
"Would you send a free sample, 1 lavender soap, to 62 North Road, Brighton BN1 1YD?",
"2 pairs of size 9 trail trainers to Seattle WA, one of them a size up",
"Hi, I represent a factory and can deliver 500 folding umbrellas to Coventry within ten days. Regards, Leo",
"Either 10 photo frames or 10 vases to Glasgow, whichever you have more of.",
"3 cafetieres to Newport, thanks",
"Need 12 children's Oxford shirts, blue, S, to Nottingham by Friday.",
"Please send 9 Harbour jigsaws to Manchester and knock off the credit you owe us for the crushed ones first.",
"DRAFT - for internal review\nPO 1193\n20 x Pepper Mill\nDeliver to: 9 Bridge Street, Manchester M3 3BZ",
"18 pink Oxford shirts in L to Atlanta, GA. Sizes may change after Monday's fitting.",
"花瓶10个发到伦敦，等我通知再发货。",
"围巾来十几条，寄曼彻斯特。",
"上周订的5个法压壶改寄到利物浦。",
"圆领运动衫M码4件，发到纽约，谢谢。",
"如果能打八折，就要30把雨伞，送到爱丁堡。",
"杯垫两箱，寄到利兹。",
"你好，寄到芝加哥的8个相框少了一个。",
"钥匙扣50个，要刻上我们店名，发伦敦。",
"香薰6个，还是寄老地方。",
"请问20盒拼图发到格拉斯哥大概要几天？"]: N(t)
random.Random(1).shuffle(O)
open("orders.jsonl","w").write("".join(json.dumps(o,ensure_ascii=False)+"\n" for o in O))
R=[json.loads(l) for l in open("orders.jsonl")];S={r["sku"] for r in csv.DictReader(open("products.csv"))}
for r in R:
 assert all(l["sku"] in S for l in r["lines"] or []),r
 assert all(a in r["text"] for a in r["address_has"] or []),r
z=[r for r in R if any("一"<=c<="鿿" for c in r["text"])]
print(len(S),sum(bool(p[2]) for p in P),len(R),len({r["text"] for r in R}),sum(bool(r["lines"]) for r in R),len(z),sum(bool(r["lines"]) for r in z),sum(bool(r["deadline"]) for r in R),sum(bool(r["address_has"]) for r in R))
