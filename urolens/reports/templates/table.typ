// One table, as a picture.

#import "blocks.typ": *
#show: styled
#set page(width: 513pt, height: auto, margin: 10pt, fill: white)

#listing(json("data.json"))
