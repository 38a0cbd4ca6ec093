package prune

import (
	"math"

	"github.com/opencode-tare/tare/handlers"
)

// A gauge turns our quick estimate of a history into what the provider counts, so
// that the sizes which the user sees agree with the bill:
//
//	reported = head + scale × estimated
//
// The head drops out of the difference between two requests. Histories of 1,000 and
// 41,000 that were reported as 6,000 and 54,000 give a scale of 1.2, and then a
// head of 4,800.
type gauge struct {
	head  int
	scale float64
}

// A count is one request's estimated history, and its whole size as reported.
type count struct {
	model               handlers.ModelRef
	estimated, reported int
}

// gaugeOf goes by the latest request, and the one of the same model that differs most from it.
// If none differs enough, it keeps the scale that it is given.
func gaugeOf(counts []count, scale float64) gauge {
	// A head that changes, or an attachment, would throw a short measure far off.
	const leastDistance, leastScale, mostScale = 2000, 0.5, 2
	g := gauge{head: usualHeadTokens, scale: scale}
	if len(counts) == 0 {
		return g
	}
	latest, furthest := counts[len(counts)-1], float64(leastDistance)
	for _, other := range counts {
		if distance := float64(other.estimated - latest.estimated); other.model == latest.model && math.Abs(distance) >= furthest {
			furthest, g.scale = math.Abs(distance), min(max(float64(other.reported-latest.reported)/distance, leastScale), mostScale)
		}
	}
	g.head = max(latest.reported-g.tokens(latest.estimated), 0)
	return g
}

func (g gauge) tokens(estimated int) int { return int(math.Round(g.scale * float64(estimated))) }
