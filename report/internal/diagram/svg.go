package diagram

import (
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

// SVG returns a diagram as an element. The page's style sheet colours its classes.
func SVG(d model.Diagram) string {
	c := &canvas{}
	switch {
	case d.States != nil:
		c.states(d.States)
	case d.Sequence != nil:
		c.sequence(d.Sequence)
	case d.Timeline != nil:
		c.timeline(d.Timeline)
	case d.Graph != nil:
		c.graph(d.Graph)
	case d.Strips != nil:
		c.strips(d.Strips)
	}
	return fmt.Sprintf(`<svg viewBox="0 %.0f %.0f %.0f" width="%.0[2]f" height="%.0[3]f" role="img" aria-label="%[4]s">%[5]s</svg>`,
		c.top, c.size.x, c.size.y-c.top, escape(d.Title), c.String())
}

type canvas struct {
	strings.Builder
	// The drawing spans from top to size.y.
	top  float64
	size point
}

// charWidth is that of the style sheet's 12px monospace font, with a little to spare.
const charWidth = 7.3

type point struct{ x, y float64 }

func (p point) plus(q point) point    { return point{p.x + q.x, p.y + q.y} }
func (p point) minus(q point) point   { return point{p.x - q.x, p.y - q.y} }
func (p point) times(k float64) point { return point{p.x * k, p.y * k} }
func (p point) unit() point           { return p.times(1 / math.Hypot(p.x, p.y)) }
func (p point) normal() point         { return point{p.y, -p.x} }
func (p point) String() string        { return fmt.Sprintf("%.1f %.1f", p.x, p.y) }

func escape(text string) string { return html.EscapeString(words.Printable(text)) }

type anchor string

const (
	fromLeft  anchor = "start"
	centred   anchor = "middle"
	fromRight anchor = "end"
)

// text writes one line with its middle at at.y, shortened to fit a width.
func (c *canvas) text(at point, a anchor, class string, width float64, text string) {
	if text == "" {
		return
	}
	text = words.Shorten(words.Printable(text), max(int(width/charWidth), 4))
	fmt.Fprintf(&c.Builder, `<text x="%.1f" y="%.1f" text-anchor="%s" class="%s">%s</text>`, at.x, at.y+4, a, class, escape(text))
}

func (c *canvas) box(centre, size point, radius float64, class string) {
	fmt.Fprintf(&c.Builder, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="%.0f" class="%s"/>`,
		centre.x-size.x/2, centre.y-size.y/2, size.x, size.y, radius, class)
}

// node draws a box with a name and, below it, an optional detail.
func (c *canvas) node(centre, size point, radius float64, class, name, detail string) {
	c.box(centre, size, radius, "node "+class)
	if detail == "" {
		c.text(centre, centred, "name", size.x-12, name)
		return
	}
	c.text(centre.plus(point{0, -8}), centred, "name", size.x-12, name)
	c.text(centre.plus(point{0, 9}), centred, "detail", size.x-8, detail)
}

func (c *canvas) line(from, to point, class string) {
	fmt.Fprintf(&c.Builder, `<path d="M%vL%v" class="%s"/>`, from, to, class)
}

// arrow draws a curve that bends towards via.
func (c *canvas) arrow(from, via, to point, class string) {
	fmt.Fprintf(&c.Builder, `<path d="M%vQ%v %v" class="edge %s"/>`, from, via, to, class)
	c.head(via, to)
}

func (c *canvas) head(from, tip point) {
	back := from.minus(tip).unit()
	base, side := tip.plus(back.times(9)), back.normal().times(4)
	fmt.Fprintf(&c.Builder, `<path d="M%vL%vL%vZ" class="head"/>`, tip, base.plus(side), base.minus(side))
}

func middle(a, b point) point { return a.plus(b).times(0.5) }
