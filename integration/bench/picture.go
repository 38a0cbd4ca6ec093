package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/opencode-tare/tare/bridge/cli/replay"
	"github.com/opencode-tare/tare/integration/host"
)

// The picture has a background of its own, since a page's theme need not be the system's.
//
//go:embed picture.svg.tmpl
var pictureText string

var pictureTemplate = template.Must(template.New("picture").Parse(pictureText))

// The size of a panel's plot, and the distance from one panel to the next.
const plotWidth, plotHeight, panelWidth = 310, 190, 420

// A panel is one chart, with a line each for stock OpenCode and Tare.
type panel struct {
	Title       string
	Left        int
	Stock, Tare curve
	Rows, Marks []label
}

// A curve has its points in the plot, and a label at its end.
type curve struct {
	Points string
	End    label
}

// A label is a text at a position along one axis.
type label struct {
	At   float64
	Text string
}

// drawPicture writes the README's picture of one public session.
func drawPicture(t host.T) {
	files := exports(t, func(s publicSession) bool { return s.name == *pictured })
	svg, err := pictureOf(replayed(t, *picturedAs, files).Sessions[0], *pictured+billingWords(*picturedAs))
	must(t, err)
	path := filepath.Join(host.Checkout(), "docs", "session.svg")
	must(t, os.WriteFile(path, svg, 0o644)) //nolint:gosec // it is one of the docs
	fmt.Println("wrote", path)
}

func billingWords(billing string) string {
	if billing == recorded {
		return ", from its recorded usage"
	}
	return ", billed like " + billing
}

func pictureOf(session replay.Outcome, caption string) ([]byte, error) {
	thousands := func(sizes []int) (values []float64) {
		for _, size := range sizes {
			values = append(values, float64(size)/1000)
		}
		return values
	}
	stockCost := runningSum(session.Cost.Stock, 1)
	percent := 100 / stockCost[len(stockCost)-1]
	context := newPanel("Context of each request, in tokens", "%.0fk", thousands(session.Context.Stock), thousands(session.Context.Tare))
	cost := newPanel("Cost so far, output included", "%.0f%%", runningSum(session.Cost.Stock, percent), runningSum(session.Cost.Tare, percent))
	cost.Left = panelWidth

	var svg bytes.Buffer
	err := pictureTemplate.Execute(&svg, map[string]any{
		"Caption": caption, "Requests": session.Requests, "Panels": []panel{context, cost}, "Width": plotWidth, "Height": plotHeight,
	})
	return svg.Bytes(), err
}

func runningSum(values []float64, factor float64) (sums []float64) {
	total := 0.0
	for _, value := range values {
		total += value * factor
		sums = append(sums, total)
	}
	return sums
}

func newPanel(title, unit string, stock, tare []float64) panel {
	p, top, last := panel{Title: title}, max(slices.Max(stock), slices.Max(tare)), len(stock)-1
	x := func(request float64) float64 { return plotWidth * request / float64(max(last, 1)) }
	y := func(value float64) float64 { return plotHeight * (1 - value/top) }
	curveOf := func(values []float64) curve {
		var points strings.Builder
		for i, value := range values {
			fmt.Fprintf(&points, " %.1f,%.1f", x(float64(i)), y(value))
		}
		return curve{points.String()[1:], label{y(values[last]), fmt.Sprintf(unit, values[last])}}
	}
	p.Stock, p.Tare = curveOf(stock), curveOf(tare)
	const lineHeight = 14
	if math.Abs(p.Tare.End.At-p.Stock.End.At) < lineHeight {
		p.Tare.End.At = p.Stock.End.At + math.Copysign(lineHeight, p.Tare.End.At-p.Stock.End.At)
	}
	for _, value := range roundValues(top) {
		p.Rows = append(p.Rows, label{y(value), fmt.Sprintf(unit, value)})
	}
	for _, request := range roundValues(float64(last)) {
		p.Marks = append(p.Marks, label{x(request), fmt.Sprint(request)})
	}
	return p
}

// roundValues returns up to six round numbers from zero to top.
func roundValues(top float64) (values []float64) {
	const most, rounding = 5, 1.0001
	step := 1.0
	for i := 0; top/step > most*rounding; i++ {
		step *= []float64{2, 2.5, 2}[i%3] // 1, 2, 5, 10, 20, …
	}
	for value := 0.0; value <= top*rounding; value += step {
		values = append(values, value)
	}
	return values
}
