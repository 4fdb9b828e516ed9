// The pieces of a report. The colours are those of urolens/figures/style.py.

#let ink = rgb("#17303A")
#let muted = rgb("#566A73")
#let rule = rgb("#D9E2E6")
#let wash = rgb("#F3F7F8")
#let brand = rgb("#0F6C7A")

// Han characters have other shapes in Japanese, Korean and Chinese: Linux's, macOS's and Windows's.
#let han-fonts = (
  ja: ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic"),
  ko: ("Noto Sans CJK KR", "Apple SD Gothic Neo", "Malgun Gothic"),
  zh: ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei"),
)

// Text in any script. For one that DejaVu lacks, Typst looks through the system's fonts.
#let said(words) = {
  let lang = if words.contains(regex("[\\p{Hiragana}\\p{Katakana}]")) {
    "ja"
  } else if words.contains(regex("\\p{Hangul}")) {
    "ko"
  } else if words.contains(regex("\\p{Han}")) { "zh" } else { "en" }
  // A very long word may break anywhere, so that it stays inside its column.
  show regex("[\\p{Latin}\\p{Greek}\\p{Cyrillic}\\d[:punct:]]{25,}"): word => {
    word.text.clusters().map(box).join()
  }
  text(lang: lang, font: ("DejaVu Sans", ..han-fonts.at(lang, default: ())), words)
}

#let paragraph(words, label: "") = {
  let is-rtl = label == "" and words.contains(regex("^\\P{L}*[\\p{Arabic}\\p{Hebrew}]"))
  set text(dir: if is-rtl { rtl } else { ltr })
  block(width: 100%, spacing: 0.8em, align(start, {
    if label != "" { text(weight: 600, said(label + ": ")) }
    said(words)
  }))
}

#let block-title(words) = if words != "" {
  block(sticky: true, below: 0.7em, text(fill: brand, weight: 600, paragraph(words)))
}

#let passage-body(it) = {
  block-title(it.title)
  if it.headline != "" { text(size: 11.5pt, weight: 600, paragraph(it.headline)) }
  for line in it.lines { paragraph(line.text, label: line.label) }
}

#let frame(it) = (
  fill: wash,
  inset: 10pt,
  stroke: (left: 3pt + if it.colour == "" { rule } else { rgb(it.colour) }),
)

// Only what surely fits on a page may be kept in one piece.
#let is-short(it, limit: 1000) = json.encode(it, pretty: false).len() < limit

#let passage(it) = block(width: 100%, breakable: not is-short(it), ..frame(it), passage-body(it))

#let listing(it) = block(above: 18pt, breakable: it.rows.len() > 8 or not is-short(it), {
  set block(spacing: 7pt)
  block-title(it.title)
  set text(size: it.size * 1pt)
  table(
    columns: it.widths.map(width => width * 1fr),
    inset: (x: 0.5em, y: 0.6em),
    stroke: (x: none, y: 0.5pt + rule),
    fill: (_, row) => if row == 0 { brand },
    table.header(..it.columns.map(name => text(fill: white, weight: 600, paragraph(name)))),
    ..it.rows.flatten().map(paragraph),
  )
  if it.note != "" { text(size: 8pt, fill: muted, paragraph(it.note)) }
})

#let detail(it) = if "rows" in it { listing(it) } else { passage(it) }

#let is-brief(it) = it.caption.clusters().len() < 300 and it.caption.split("\n").len() < 6

#let picture(it, width: 100%) = {
  block(sticky: it.caption != "", below: 0.4em, width: 100%, {
    align(center, image(it.file, width: width, alt: it.caption))
  })
  if it.caption != "" {
    let room = if is-brief(it) { width } else { 100% }
    block(above: 0pt, width: 100%, align(center, block(width: room, paragraph(it.caption))))
  }
}

#let is-small(it) = it.aspect < 1.2 and is-brief(it)

// Upright pictures with short captions go two to a row; any other has a row to itself.
#let pictures(all) = {
  let rest = all
  while rest.len() > 0 {
    let first = rest.remove(0)
    if is-small(first) and rest.len() > 0 and is-small(rest.first()) {
      let pair = (first, rest.remove(0))
      block(breakable: false, grid(columns: (1fr, 1fr), gutter: 12pt, ..pair.map(picture)))
    } else {
      block(picture(first, width: calc.min(100%, 52% * first.aspect)))
    }
  }
}

// The cards stay on one page with the first picture, so that neither is taken for another image's.
#let opening(cards, all) = {
  if cards.len() > 0 and all.len() > 0 and is-small(all.first()) and is-short(cards, limit: 2200) {
    let beside = stack(spacing: 8pt, ..cards.map(passage))
    block(breakable: false, grid(columns: (1fr, 1fr), gutter: 12pt, picture(all.first()), beside))
    pictures(all.slice(1))
  } else {
    if cards.len() > 0 {
      let cells = cards.map(it => grid.cell(..frame(it), passage-body(it)))
      let row = grid(columns: (2fr, 3fr), gutter: 10pt, ..cells)
      block(breakable: not is-short(cards, limit: 2200), sticky: all.len() > 0, row)
    }
    pictures(all)
  }
}

#let in-pairs(cards) = for pair in cards.chunks(2) {
  set block(spacing: 10pt)
  if pair.len() == 2 and is-short(pair, limit: 2200) {
    let cells = pair.map(card => grid.cell(..frame(card), passage-body(card)))
    block(breakable: false, grid(columns: (1fr, 1fr), gutter: 10pt, ..cells))
  } else {
    pair.map(passage).join()
  }
}

// In smaller type if it must be. A table that still does not fit gives way to the conclusion.
#let front-page(it, width, bottom) = {
  text(size: 12pt, weight: 600, paragraph(it.headline))
  if it.second_opinion != "" { text(fill: muted, paragraph(it.second_opinion)) }
  let sized(share) = {
    set text(size: share * 9pt)
    listing(it.table + (size: calc.min(it.table.size, share * 8.5)))
    in-pairs(it.cards)
  }
  if it.table == none { in-pairs(it.cards) } else { context {
    let room = bottom - here().position().y - 30pt
    let fits(body) = measure(block(width: width, body)).height <= room
    let fitting = (1, 0.9, 0.8).map(sized).find(fits)
    if fitting == none { in-pairs(it.cards) + listing(it.table) } else { fitting }
  } }
}

#let styled(body) = {
  set text(font: "DejaVu Sans", size: 9pt, fill: ink)
  set par(leading: 0.6em)
  set block(spacing: 16pt)
  body
}
