package handlers

import "strings"

// Savings is a set of those changes to a request that a provider may refuse. The
// values are stored.
type Savings uint8

// The savings.
const (
	SlimPrompt  Savings = 1 << iota // the system prompt that replaces the host's
	SlimTools                       // the texts that replace those of the host's tools
	TitleFilter                     // a title call without other plugins' text
	Batches                         // any change to history that was already sent
	Folds                           // a batch that leaves steps out

	// SlimHead is what stays the same for as long as a session lasts.
	SlimHead = SlimPrompt | SlimTools
)

// String names the savings for the user.
func (s Savings) String() string {
	var names []string
	for i, name := range []string{"the shorter prompt", "the shorter tool texts", "the shorter title request", "the hiding of old results", "the hiding of old steps"} {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}
