package main

import (
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/prune"
	"github.com/opencode-tare/tare/handlers/skills"
	"github.com/opencode-tare/tare/handlers/steps"
	"github.com/opencode-tare/tare/handlers/system"
	"github.com/opencode-tare/tare/handlers/title"
	"github.com/opencode-tare/tare/handlers/update"
)

// features run in this order. The title filter is first because it tells the
// others which requests are title calls, and steps tells system what its prompt may promise.
var features = []handlers.Feature{
	title.Feature,
	steps.Feature,
	system.Feature,
	skills.Feature,
	mcp.Feature,
	prune.Feature,
	update.Feature,
}
