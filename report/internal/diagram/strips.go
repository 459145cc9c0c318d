package diagram

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hangreport/hangreport/report/internal/model"
)

func highest(d *model.Strips) (top float64) {
	for _, row := range d.Rows {
		for _, value := range row.Values {
			top = max(top, value)
		}
	}
	return cmp.Or(top, 1)
}

// strips draws a dot for each run, on an axis from zero so that a small change looks small.
func (c *canvas) strips(d *model.Strips) {
	const left, width, row = 230.0, 560.0, 34.0
	bottom, top := row*float64(len(d.Rows)), highest(d)
	c.size = point{left + width + 130, bottom + 26}
	x := func(value float64) float64 { return left + width*value/top }
	for _, share := range []float64{0, 0.5, 1} {
		c.line(point{x(share * top), 0}, point{x(share * top), bottom + 4}, "grid")
		c.text(point{x(share * top), bottom + 15}, centred, "detail", 100, d.Unit.Format(share*top))
	}
	for i, strip := range d.Rows {
		y := row * (float64(i) + 0.5)
		c.text(point{left - 14, y}, fromRight, "name", left-14, strip.Name)
		for j, value := range strip.Values {
			fmt.Fprintf(&c.Builder, `<circle cx="%.1f" cy="%.1f" r="4" class="run"><title>%s</title></circle>`, x(value), y+float64(j%3-1)*6, escape(d.Unit.Format(value)))
		}
		c.line(point{x(strip.Median), y - 13}, point{x(strip.Median), y + 13}, "median")
		c.text(point{left + width + 16, y}, fromLeft, "detail", 114, d.Unit.Format(strip.Median))
	}
}

// mermaidStrips has a bar for each run, named by its side's letter. Mermaid has no dot plot.
func mermaidStrips(b *strings.Builder, d *model.Strips) {
	const mostBars = 12
	scale, unit := 1.0, "count"
	if d.Unit == model.InSeconds {
		scale, unit = 1e3, "ms"
	}
	var names, values []string
	for i, row := range d.Rows {
		n := min(len(row.Values), mostBars)
		for j := range n {
			names = append(names, fmt.Sprintf(`"%s%d"`, model.Letter(i), j+1))
			values = append(values, fmt.Sprintf("%.4f", scale*row.Values[j*(len(row.Values)-1)/max(n-1, 1)]))
		}
	}
	fmt.Fprintf(b, "---\nconfig:\n  xyChart:\n    height: 240\n---\nxychart-beta\n    x-axis [%s]\n    y-axis \"%s\" 0 --> %.4f\n    bar [%s]\n",
		strings.Join(names, ", "), unit, scale*highest(d), strings.Join(values, ", "))
}
