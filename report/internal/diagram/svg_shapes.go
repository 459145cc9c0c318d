package diagram

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hangreport/hangreport/internal/words"
	"github.com/hangreport/hangreport/report/internal/model"
)

// ring places each state. A P's idle takes the place of a goroutine's runnable.
var ring = map[model.StateName]point{
	"created": {45, 170}, "runnable": {275, 170}, "idle": {275, 170}, "running": {665, 170}, "exited": {895, 170},
	"syscall": {470, 30}, "waiting": {470, 310},
}

func stateSize(state model.State) point {
	if state.Open > 0 {
		return point{charWidth*float64(len(openText(state))) + 12, 46}
	}
	return point{84, 34}
}

func (c *canvas) states(d *model.States) {
	c.top, c.size = 110, point{940, 230}
	sizes := map[model.StateName]point{}
	for _, state := range d.States {
		centre, size := ring[state.Name], stateSize(state)
		sizes[state.Name] = size
		c.top, c.size.y = min(c.top, centre.y-30), max(c.size.y, centre.y+30)
		detail, class := "", string(state.Name)
		if state.Open > 0 {
			detail, class = openText(state), class+" open"
		}
		c.node(centre, size, 10, class, string(state.Name), detail)
	}
	// rim is where the way from a state's centre towards a point leaves its box.
	rim := func(state model.StateName, towards point) point {
		way, size := towards.minus(ring[state]), sizes[state]
		return ring[state].plus(way.times(min((size.x/2+3)/math.Abs(way.x), (size.y/2+3)/math.Abs(way.y))))
	}
	for _, edge := range d.Edges {
		from, to := ring[edge.From], ring[edge.To]
		side := to.minus(from).unit().normal()
		via := middle(from, to)
		if slices.ContainsFunc(d.Edges, func(e model.Transition) bool { return e.From == edge.To && e.To == edge.From }) {
			via = via.plus(side.times(26))
		} else if outwards := via.minus(point{470, 171}); side.x*outwards.x+side.y*outwards.y < 0 {
			side = side.times(-1)
		}
		from, to = rim(edge.From, via), rim(edge.To, via)
		if to.minus(from).x*via.minus(from).x <= 0 || to.minus(from).x*to.minus(via).x <= 0 { // a wide box covers it
			via = middle(from, to)
		}
		c.arrow(from, via, to, map[bool]string{true: "changed"}[edge.Changed])
		at, a := middle(middle(from, to), via).plus(side.times(12)), centred
		if side.x > 0.3 {
			a = fromLeft
		} else if side.x < -0.3 {
			a = fromRight
		}
		text := edgeText(edge)
		if math.Abs(to.x-from.x) < 150 && a == centred { // too short for one line
			c.text(at, a, "label", 200, text[0])
			c.text(at.minus(side.times(26)), a, "label", 200, slices.Concat(text[1:], []string{""})[0])
		} else {
			c.text(at, a, "label", 240, strings.Join(text, ", "))
		}
	}
}

func (c *canvas) sequence(d *model.Sequence) {
	const column, row, first = 235.0, 38.0, 72.0
	c.size = point{column * float64(len(d.Actors)), first + row*float64(len(d.Messages)) - 10}
	x := func(actor int) float64 { return column * (float64(actor) + 0.5) }
	for i, actor := range d.Actors {
		c.line(point{x(i), 36}, point{x(i), c.size.y}, "grid")
		c.node(point{x(i), 20}, point{170, 32}, 6, "", actor, "")
	}
	for i, m := range d.Messages {
		y := first + row*float64(i)
		from, to := point{x(m.From), y}, point{x(m.To), y}
		width := min(charWidth*float64(len(m.Text))+16, c.size.x/2)
		centre := point{min(max(middle(from, to).x, width/2+1), c.size.x-width/2-1), y}
		if m.From == m.To {
			c.box(centre.plus(point{0, -4}), point{width, 24}, 4, "note")
			c.text(centre.plus(point{0, -4}), centred, "", width, m.Text)
		} else {
			c.arrow(from, middle(from, to), to, "")
			c.text(centre.plus(point{0, -12}), centred, "label", width, m.Text)
		}
	}
}

func (c *canvas) timeline(d *model.Timeline) {
	const left, width, row = 150.0, 760.0, 36.0
	bottom := row * float64(len(d.Lanes))
	c.size = point{left + width + 30, bottom + 26}
	span := max(d.End-d.Start, model.In(time.Microsecond))
	x := func(at model.Seconds) float64 { return left + width*float64(max(at-d.Start, 0)/span) }

	step := math.Pow(10, math.Floor(math.Log10(float64(span))))
	if n := float64(span) / step; n < 2 {
		step /= 5
	} else if n < 5 {
		step /= 2
	}
	for n := math.Ceil(float64(d.Start) / step); n*step <= float64(d.End); n++ {
		at := x(model.Seconds(n * step))
		c.line(point{at, 0}, point{at, bottom + 4}, "grid")
		c.text(point{at, bottom + 15}, centred, "detail", 100, fmt.Sprintf("%.*f s", max(-int(math.Floor(math.Log10(step))), 0), n*step))
	}
	for i, lane := range d.Lanes {
		y := row * (float64(i) + 0.5)
		c.text(point{left - 10, y}, fromRight, "name", left-10, lane.Name)
		for _, bar := range lane.Bars {
			length, class := max(x(bar.End)-x(bar.Start), 1.5), "bar "+string(bar.State)
			took := words.Duration((bar.End - bar.Start).Duration())
			if bar.Open {
				took, class = "at least "+took, class+" open"
			}
			centre := point{x(bar.Start) + length/2, y}
			fmt.Fprintf(&c.Builder, "<g><title>%s</title>", escape(bar.Text+", "+took))
			c.box(centre, point{length, row - 10}, 2, class)
			if text := bar.Text + ", " + took; length > charWidth*float64(len(text)) || length > width/2 {
				c.text(centre, centred, "", length-6, text)
			} else if length > charWidth*float64(len(bar.Text)) {
				c.text(centre, centred, "", length, bar.Text)
			}
			c.WriteString("</g>")
		}
	}
}

func (c *canvas) graph(d *model.Graph) {
	const x, row = 272.0, 76.0
	size := point{460, 44}
	c.size = point{528, row*float64(len(d.Nodes)-1) + size.y + 6}
	centre := func(i int) point { return point{x, size.y/2 + 3 + row*float64(i)} }
	dashes := func(link model.Link) string {
		if link.Basis.Inferred() {
			return "inferred"
		}
		return ""
	}
	for i, node := range d.Nodes {
		class, radius := "", 6.0
		if node.Resource {
			class, radius = "resource", 22
		} else if node.Culprit {
			class = "culprit"
		}
		c.node(centre(i), size, radius, class, node.Name, node.Detail)
		if i > 0 {
			from, to := centre(i-1).plus(point{0, size.y / 2}), centre(i).minus(point{0, size.y/2 + 2})
			c.arrow(from, middle(from, to), to, dashes(node.Via))
			c.text(middle(from, to).plus(point{-12, 0}), fromRight, "label", x-40, node.Via.Text)
			c.text(middle(from, to).plus(point{12, 0}), fromLeft, "label detail", c.size.x-x-12, string(node.Via.Basis))
		}
	}
	if d.Back != nil {
		side := point{-size.x/2 - 2, 0}
		from, to := centre(len(d.Nodes)-1).plus(side), centre(d.BackTo).plus(side)
		fmt.Fprintf(&c.Builder, `<path d="M%vH14V%.1fH%.1f" class="edge %s"/>`, from, to.y, to.x, dashes(*d.Back))
		c.head(point{0, to.y}, to)
		c.size.y += 20
		c.text(point{8, c.size.y - 10}, fromLeft, "label", c.size.x-8, "↑ "+d.Back.Text+" "+d.Nodes[d.BackTo].Name+" ("+string(d.Back.Basis)+")")
	}
}
