// The brief's page. People's words arrive as strings, which Typst never reads as markup.
#let sheet = json(bytes(sys.inputs.sheet))
#let (ink, muted, hairline) = (rgb("1f1e1b"), rgb("65625a"), rgb("d9d6cd"))
#let (accent, tint) = (rgb("2f4f9e"), rgb("ebeff9"))
#let serif = ("Libertinus Serif", ..sheet.fonts)
#let direction(it) = if it.rtl { rtl } else { ltr }
#let side = if sheet.rtl { right } else { left }

#set document(title: sheet.title.text)
#set text(font: sheet.fonts, size: 9.5pt, fill: ink, top-edge: 0.8em, bottom-edge: -0.2em)
#set text(dir: direction(sheet))
#set par(leading: 0.42em, spacing: 0.75em)
#set page(paper: "a4", margin: (x: 20mm, top: 19mm, bottom: 19mm), footer: context {
  let pages = counter(page).final().first()
  set text(size: 7.5pt, fill: muted, dir: ltr)
  if pages > 1 { align(center)[#counter(page).display() of #pages] }
})

// Noto Sans has the digit of a keycap, but not its frame.
#show regex("[0-9#*]\u{fe0f}?\u{20e3}"): set text(font: "Noto Emoji")
// A word that is wider than its column would run off the page.
#show regex("[!-~\u{c0}-\u{24f}\u{370}-\u{6ff}]{48,}"): it => {
  it.text.clusters().chunks(12).map(array.join).join(box())
}
#show heading: it => it.body
#show title: it => it.body

#let paragraph(line) = {
  set text(dir: direction(line))
  set text(lang: sheet.han_language) if line.text.contains(regex("\p{Han}"))
  set align(start)
  if line.is_item {
    block(width: 100%, spacing: 0.6em, list(marker: text(fill: muted)[•], body-indent: 0.6em, line.text))
  } else {
    block(width: 100%, par(line.text))
  }
}

#let label(part) = {
  let fill = if part.key == "decision" { accent } else { muted }
  show heading: set text(size: 8.5pt, weight: 600, fill: fill, dir: direction(part.heading))
  pad(top: if part.key == "decision" { 3pt } else { 0.8pt }, align(side, heading(part.heading.text)))
}

#let body(part) = {
  let (first, ..rest) = part.lines
  if part.key == "decision" {
    let size = if first.is_long { 10.5pt } else { 13pt }
    text(size: size, weight: 600, paragraph(first))
    rest.map(paragraph).join()
  } else {
    set text(size: 8.5pt, fill: muted) if part.key == "sources"
    part.lines.map(paragraph).join()
  }
}

#pad(x: 9pt, {
  align(side, text(size: 8pt, weight: 600, fill: accent, tracking: 0.06em, dir: ltr, upper[Brief · #sheet.date]))
  show title: set text(font: serif, size: 23pt, weight: "semibold", dir: direction(sheet.title))
  set par(leading: 0.25em)
  block(width: 100%, above: 9pt, align(if sheet.title.rtl { right } else { side }, title(sheet.title.text)))
})
#v(13pt)

#for (at, part) in sheet.blocks.enumerate() {
  let is-decision = part.key == "decision"
  let follows-decision = at > 0 and sheet.blocks.at(at - 1).key == "decision"
  block(
    width: 100%,
    spacing: 0pt,
    inset: (x: 9pt, y: if is-decision { 11pt } else { 8.5pt }),
    radius: if is-decision { 4pt } else { 0pt },
    fill: if is-decision { tint },
    stroke: if not (is-decision or follows-decision) { (top: 0.5pt + hairline) },
    grid(columns: (29mm, 1fr), column-gutter: 4mm, label(part), body(part)),
  )
}
#context [#metadata(counter(page).final().first()) <pages>]
