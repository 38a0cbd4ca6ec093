package trial

import "math"

const (
	// fewestPairs is how many it takes to say anything of their spread.
	fewestPairs = 3
	// assumedSpread stands in until then: a pair's ratio is often some 40% off the mean.
	assumedSpread = 0.4
	// smallestEffect is the least change in cost that is worth more runs to find.
	smallestEffect = 0.1
	// assumedDiscord is the share of pairs in which two equally good agents differ, since a model does not answer alike twice.
	assumedDiscord = 0.2
	// z95 is the normal quantile of a 95% interval, and z80 that of an 80% chance to find an effect.
	z95, z80 = 1.959964, 0.841621
)

// An Estimate is a value with its 95% confidence interval, if there are pairs enough for one.
type Estimate struct {
	Value    float64     `json:"value"`
	Interval *[2]float64 `json:"interval"`

	spread float64
}

func (e Estimate) excludes(value float64) bool {
	return e.Interval != nil && (e.Interval[0] > value || e.Interval[1] < value)
}

// ratioOf estimates the second arm's total over the first's, and is nil if either is zero.
//
// It is the ratio of the totals because that is what a bill is: a mean of ratios
// would let a cheap task that got cheaper hide a dear one that got dearer. The
// interval comes from how far the ratio moves when each pair in turn is left
// out, so differences between tasks cancel. With costs of (1, 0.5), (10, 5) and
// (4, 2), it is 0.5 whichever goes, and the interval has no width. This is the
// jackknife, on the logarithm, with Student's t.
func ratioOf(pairs [][2]float64) *Estimate {
	var first, second float64
	for _, pair := range pairs {
		first, second = first+pair[0], second+pair[1]
	}
	if first <= 0 || second <= 0 {
		return nil
	}
	ratio, n := second/first, float64(len(pairs))
	var squares float64
	for _, pair := range pairs {
		move := math.Log((second - pair[1]) / (first - pair[0]) / ratio)
		squares += move * move
	}
	spread := math.Sqrt(squares * (n - 1))
	factor := math.Exp(studentT(n-1) * spread / math.Sqrt(n))
	// A total that comes from one pair alone has no finite interval.
	if len(pairs) < fewestPairs || math.IsNaN(factor) || math.IsInf(ratio*factor, 0) {
		return &Estimate{Value: ratio, spread: assumedSpread}
	}
	return &Estimate{ratio, &[2]float64{ratio / factor, ratio * factor}, spread}
}

// studentT returns the quantile of a 95% interval. The series (Cornish and Fisher's) is within 1% from two degrees of freedom.
func studentT(freedom float64) float64 {
	quantile := z95
	for i, coefficient := range []float64{2.3723, 2.8225, 2.5558, 1.5895} {
		quantile += coefficient / math.Pow(freedom, float64(i+1))
	}
	return quantile
}

// pairsToShow says how many pairs would probably show an effect of the ratio's size, or of smallestEffect if that is larger.
func pairsToShow(ratio Estimate, done int) int {
	effect := max(math.Abs(math.Log(ratio.Value)), math.Log1p(smallestEffect))
	noiseOverEffect := (z95 + z80) * ratio.spread / effect
	// The last term makes up for a spread that is itself estimated.
	needed := noiseOverEffect*noiseOverEffect + z95*z95/2
	return max(int(math.Ceil(needed)), done+1, fewestPairs)
}

// missableLoss is the fall in the share solved that so many pairs would show only half the
// time: with 45, it is 13 points. Only the pairs that one arm alone solved tell the arms
// apart, and a loss makes at least as many of those as its own size.
func missableLoss(discordant, pairs int) float64 {
	n := float64(pairs)
	discord := max(float64(discordant)/n, assumedDiscord, z95*z95/n)
	return min(z95*math.Sqrt(discord/n), 1)
}

// solvedDifference estimates the change in the share of runs solved, from the
// pairs that only the second arm solved and those that only the first did. The
// interval is Bonett and Price's, which adds one of each, and so stays honest when there are none.
func solvedDifference(gained, lost, pairs int) Estimate {
	estimate := Estimate{Value: float64(gained-lost) / float64(pairs)}
	if pairs >= fewestPairs {
		n := float64(pairs + 2)
		up, down := float64(gained+1)/n, float64(lost+1)/n
		margin := z95 * math.Sqrt((up+down-(up-down)*(up-down))/n)
		estimate.Interval = &[2]float64{max(up-down-margin, -1), min(up-down+margin, 1)}
	}
	return estimate
}
