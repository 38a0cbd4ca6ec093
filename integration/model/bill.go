package model

// Usage is the tokens of one or more requests. The four figures do not overlap.
type Usage struct {
	Input      int
	CacheRead  int
	CacheWrite int
	Output     int
}

// Prices are dollars per million tokens.
type Prices struct {
	Input      float64 `json:"input"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
	Output     float64 `json:"output"`
}

// Sonnet is the price list of Claude Sonnet 4.5.
var Sonnet = Prices{Input: 3, CacheRead: 0.3, CacheWrite: 3.75, Output: 15}

// Total adds up the usage reported for the requests.
func Total(requests []*Request) Usage {
	var sum Usage
	for _, r := range requests {
		sum.Input += r.Usage.Input
		sum.CacheRead += r.Usage.CacheRead
		sum.CacheWrite += r.Usage.CacheWrite
		sum.Output += r.Usage.Output
	}
	return sum
}

// Prompt returns the tokens sent to the model, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Bill returns the cost in dollars.
func (u Usage) Bill(p Prices) float64 {
	return (float64(u.Input)*p.Input + float64(u.CacheRead)*p.CacheRead +
		float64(u.CacheWrite)*p.CacheWrite + float64(u.Output)*p.Output) / 1e6
}
