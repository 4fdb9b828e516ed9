// A report: urolens/reports/outline.py describes data.json.

#import "blocks.typ": *
#let report = json("data.json")

#show: styled
#set document(title: report.title, author: "UroLens")
#set page(
  paper: "a4",
  margin: (x: 18mm, top: 20mm, bottom: 20mm),
  // A page that carries on from another says which case and image it belongs to.
  header: context {
    let earlier = query(heading).filter(it => it.location().page() < here().page())
    let coming = query(heading).find(it => it.location().page() == here().page())
    let starts = coming != none and coming.location().position().y < 24mm
    let chapters = earlier.filter(it => it.level == 1)
    if chapters.len() > 0 and not (starts and coming.level == 1) {
      let letters = report.chapters.at(chapters.len() - 1).title.replace("\n", " ").clusters()
      let short = if letters.len() > 30 { letters.slice(0, 30) + ("…",) } else { letters }
      set text(size: 8.5pt, fill: muted)
      said(short.join(default: ""))
      if earlier.last().level == 2 and not starts { h(1fr) + earlier.last().body + ", continued" }
    }
  },
  footer: context {
    set text(size: 8pt, fill: muted)
    report.notice
    h(1fr)
    counter(page).display("1 / 1", both: true)
  },
)
#show heading.where(level: 1): it => block(
  width: 100%,
  sticky: true,
  inset: (bottom: 8pt),
  stroke: (bottom: 1.5pt + brand),
  text(size: 15pt, weight: 600, it.body),
)
#show heading.where(level: 2): set text(size: 10pt, weight: 600, fill: muted)
#show heading.where(level: 2): set block(above: 24pt, below: 10pt)

#block(width: 100%, fill: brand, inset: 14pt, {
  set text(fill: white)
  if report.title != report.chapters.first().title {
    text(size: 18pt, weight: 600, paragraph(report.title))
  }
  paragraph(report.subtitle)
  paragraph(report.notice)
})
#if report.at("warning", default: "") != "" { strong(paragraph(report.warning)) }
#if report.contents != none { listing(report.contents) }

#for (number, chapter) in report.chapters.enumerate() {
  if number > 0 or report.contents != none { pagebreak(weak: true) }
  heading(level: 1, paragraph(chapter.title))
  for page in chapter.front_pages {
    if page.heading != "" { heading(level: 2, said(page.heading)) }
    front-page(page, 174mm, 277mm)
    // A report of one row leaves room for its image.
    if page.table != none and page.table.rows.len() > 1 { pagebreak(weak: true) }
  }
  for section in chapter.sections {
    if section.heading != "" { heading(level: 2, said(section.heading)) }
    opening(section.cards, section.pictures)
    for it in section.details { detail(it) }
  }
}
