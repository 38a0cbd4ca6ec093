package main

import (
	"github.com/opencode-tare/tare/handlers"
)

// features run in this order. The title filter is first because it tells the
// others which requests are title calls.
var features = []handlers.Feature{}
