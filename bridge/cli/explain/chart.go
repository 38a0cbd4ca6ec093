package explain

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

const (
	contextRows, costRows = 8, 3
	// axisWidth holds the largest value and the axis.
	axisWidth = 11
	// widestColumn keeps a short session from turning into a few slabs.
	widestColumn = 3
)

// eighths fill a cell from below.
var eighths = []rune(" ▁▂▃▄▅▆▇█")

// A column is a solid bar, and a shade that reaches above it.
type column struct{ solid, shaded float64 }

// writeCharts draws the context and the cost of each step. Without prices, what a step
// costs is told by the tokens that were not read from the cache.
func writeCharts(p *report.Page, steps []Request, priced bool) {
	if len(steps) < 2 {
		return
	}
	var context, cost []column
	for _, step := range steps {
		sent := float64(step.Usage.Prompt())
		context = append(context, column{sent, sent + float64(step.Saved)})
		spent := step.Dollars
		if !priced {
			spent = sent - float64(step.Usage.CacheRead) + float64(step.Usage.Output)
		}
		cost = append(cost, column{spent, spent})
	}
	tokens := func(value float64) string { return report.Count(int(value)) }
	p.Heading("Context in tokens: █ sent, ░ saved by Tare")
	writeChart(p, context, contextRows, tokens)
	if priced {
		p.Heading("Cost")
		writeChart(p, cost, costRows, report.Dollars)
	} else {
		p.Heading("Tokens that were not read from the cache")
		writeChart(p, cost, costRows, tokens)
	}
}

func writeChart(p *report.Page, requests []column, rows int, label func(float64) string) {
	columns, top := spread(requests, p.Width-axisWidth), 0.0
	for _, c := range columns {
		top = max(top, c.solid, c.shaded)
	}
	for row := rows - 1; row >= 0; row-- {
		cells := make([]rune, len(columns))
		for i, c := range columns {
			cells[i] = c.cellAt(row, top/float64(rows))
		}
		axis := either(row == rows-1, label(top)+" ┤", "│")
		p.Line("%s%s", p.Dim(fmt.Sprintf("%*s", axisWidth, axis)), p.Good(strings.TrimRight(string(cells), " ")))
	}
	last := fmt.Sprint(len(requests))
	p.Line("%s", p.Dim(fmt.Sprintf("%*s%*s", axisWidth+1, "request 1", max(len(columns)-1, len(last)+1), last)))
}

// spread gives each request a few columns, or each column the largest of a few
// requests, so that no spike is lost.
func spread(requests []column, width int) (columns []column) {
	if len(requests) <= width {
		for _, c := range requests {
			columns = append(columns, slices.Repeat([]column{c}, min(width/len(requests), widestColumn))...)
		}
		return columns
	}
	columns = make([]column, width)
	for i, c := range requests {
		at := &columns[i*width/len(requests)]
		at.solid, at.shaded = max(at.solid, c.solid), max(at.shaded, c.shaded)
	}
	return columns
}

// cellAt returns the column's cell in a row, counted from below. Beneath a shade
// the bar ends on a whole cell, since a part of one would leave a gap. The lowest
// row is exact, so that no bar vanishes.
func (c column) cellAt(row int, rowHeight float64) rune {
	if rowHeight == 0 {
		return ' '
	}
	solid, shaded := c.solid/rowHeight-float64(row), c.shaded/rowHeight-float64(row)
	switch {
	case math.Round(shaded) <= math.Round(solid), row == 0:
		return eighths[int(math.Ceil(min(max(solid, 0), 1)*8))]
	case solid >= 0.5:
		return '█'
	case shaded >= 0.5:
		return '░'
	default:
		return ' '
	}
}
