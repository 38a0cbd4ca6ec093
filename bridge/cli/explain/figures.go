package explain

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// This file writes the ledger's figures: a session's account, misses and context.

const (
	labelWidth, figureWidth, barWidth = 22, 11, 24
	shownTools, shownResults          = 6, 5
)

// bySaving names the features, the one that saved most tokens first.
func bySaving(account ledger.Account) []string {
	return report.Largest(account.Saved, func(saving ledger.Cost) int { return saving.Tokens })
}

// writeSavings lists what each feature that made a difference has saved.
func writeSavings(p *report.Page, account ledger.Account) {
	var rows [][]string
	for _, feature := range bySaving(account) {
		if saving := account.Saved[feature]; saving != (ledger.Cost{}) {
			tokens, money := report.Some(saving.Tokens, "token"), either(account.Priced, report.Cents(saving.Dollars), "")
			rows = append(rows, []string{
				p.Dim("  " + report.Plain(ledger.FeatureLabel(feature))),
				either(saving.Tokens < 0, p.Bad, p.Dim)(tokens), either(saving.Dollars < 0, p.Bad, p.Dim)(money),
			})
		}
	}
	p.Table("*rr", rows...)
}

// writeAccount starts with the answer: what Tare has saved in the session.
func writeAccount(p *report.Page, account ledger.Account) {
	net := account.Net()
	isLoss := either(account.Priced, net.Dollars < 0, net.Tokens < 0)
	amount := report.Some(either(isLoss, -net.Tokens, net.Tokens), "token")
	if account.Priced {
		amount = report.Cents(math.Abs(net.Dollars))
	}
	share, known := account.Share()
	switch {
	case isLoss:
		p.SayAfter("", p.Bad, "So far this session has cost about "+amount+" more with Tare than without.")
	case known:
		p.SayAfter("", p.Good, fmt.Sprintf("Tare has saved about %s on %s here, %s of their cost without it.", amount, report.Some(account.Requests, "request"), report.Percent(share)))
	default:
		p.SayAfter("", p.Good, "Tare has saved about "+amount+" in this session.")
	}
	writeSavings(p, account)
	usage := fmt.Sprintf("With Tare, %s sent %s tokens, %s of them read from the cache", report.Some(account.Requests, "request"), report.Count(account.Sent), report.Share(account.Cached, account.Sent))
	if account.Priced && account.Spent.Requests > 0 {
		usage += ", and cost " + report.Cents(account.Spent.Dollars) + " with the answers"
	}
	p.Remark(usage + ".")
}

func missSentence(miss ledger.Miss) string {
	cost := report.Count(miss.Tokens) + " tokens missed the cache"
	if miss.Dollars > 0 {
		cost += ", which cost " + report.Cents(miss.Dollars)
	}
	switch cause := cost + ", because of " + miss.Cause.Label(); {
	case miss.Detail == "":
		return cause + "."
	case miss.Cause == ledger.ByTools || miss.Cause == ledger.BySystem:
		return cause + ": " + miss.Detail
	default:
		return cause + " " + miss.Detail + "."
	}
}

func writeLastMiss(p *report.Page, miss *ledger.Miss) {
	if miss != nil {
		p.Heading("The last request that missed the cache, " + time.UnixMilli(miss.At).Format("Mon 15:04"))
		p.Say(missSentence(*miss))
	}
}

// writeContext writes the parts of a request, which add up to what the provider reported.
func writeContext(p *report.Page, c ledger.Context, directory string) {
	type part struct {
		label  string
		tokens int
	}
	parts := []part{{"System prompt", c.System}, {"Tool definitions", c.Tools}}
	tools := report.Largest(c.Results, func(tokens int) int { return tokens })
	for i, tool := range tools {
		if i < shownTools {
			parts = append(parts, part{report.Fit(tool, labelWidth-len(" results")) + " results", c.Results[tool]})
		} else {
			parts[len(parts)-1] = part{"other results", parts[len(parts)-1].tokens + c.Results[tool]}
		}
	}
	parts = append(parts, part{"Messages and calls", c.Rest})
	if c.Other > 0 {
		parts = append(parts, part{"Not seen by Tare *", c.Other})
	}
	total, longest := 0, 0
	for _, part := range parts {
		total, longest = total+part.tokens, max(longest, part.tokens)
	}

	p.Heading("Context of the last request: " + either(c.Reported > 0, "", "about ") + report.Count(total) + " tokens")
	for _, part := range parts {
		writeFigure(p, part.label, part.tokens, p.Dim(fmt.Sprintf("%4s  ", report.Share(part.tokens, total)))+p.Good(report.Bar(float64(part.tokens), float64(longest), min(barWidth, p.Width-labelWidth-figureWidth-7))))
	}
	if c.Other > 0 {
		p.SayAfter("* ", p.Dim, "MCP tools that are not slim, attachments, and the provider's own way of counting.")
	}
	if len(c.Largest) > 0 {
		p.Heading("Largest results")
	}
	for _, r := range c.Largest[:min(len(c.Largest), shownResults)] {
		writeFigure(p, r.Tool, r.Tokens, p.Dim(" "+report.Fit(inProject(r.Subject, directory), p.Width-labelWidth-figureWidth-2)))
	}
}

func writeFigure(p *report.Page, label string, tokens int, remark string) {
	p.Line("%s%*s %s", cell(label, labelWidth), figureWidth, report.Count(tokens), remark)
}

func either[Value any](condition bool, ifSo, ifNot Value) Value {
	if condition {
		return ifSo
	}
	return ifNot
}

// cell makes a session's text fill a column exactly.
func cell(text string, width int) string {
	text = report.Fit(text, width)
	return text + strings.Repeat(" ", width-report.Width(text))
}
