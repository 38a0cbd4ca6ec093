// Package handlers is the contract between the bridge and the features: what a
// hook is given, what it may change, and what a feature may ask of the host.
// The loader translates both OpenCode majors into this one vocabulary, and
// [Capabilities] names what still differs.
//
// Start with [Spec] and [Hooks]. docs/architecture.md has the steps for adding a feature.
//
// The features have a folder each. One knows this package, the shared ones and
// seeds, and never the bridge or another feature:
//
//	title   keeps other plugins' text out of the call that names a session
//	steps   has the calls of one reply run in order, so that fewer replies are needed
//	system  shortens the system prompt and the tools' descriptions
//	skills  loads skills on demand
//	mcp     offers MCP servers through one proxy tool
//	prune   shortens the history, and lets the model recall what was cut
//	update  says when a newer release exists
//
// What Tare knows of the host:
//
//	opencode/hostconfig  its config files, with their plugin and MCP entries
//	opencode/sessions    the sessions that it has stored
//	opencode/stock       its own prompts and tool texts
//
// What the features, the server and the commands share:
//
//	lib/cache         the one model of the providers' prompt caches
//	lib/route         what a model's route allows, and what it has refused
//	lib/tokens        counts and estimates tokens
//	lib/search        finds things by what is said about them
//	lib/report        lays out text for a terminal
//	lib/userfile      reads files as people's editors save them
//	lib/paths         tells whether a file is in a folder, and its URL
//	lib/jsonc         edits a config file, and keeps its layout
//	lib/store         keeps Tare's own files
//	lib/patch         stores an edited text without a copy of its original
//	lib/recent        bounds what is kept for each session
//	lib/queue         runs work in order
//	lib/process       runs a program that cannot outlive this one
//	lib/handlerstest  helps with unit tests
package handlers
