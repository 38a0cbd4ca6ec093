// Package handlers is the contract between the bridge and the features: what a
// hook is given, what it may change, and what a feature may ask of the host.
// The loader translates both OpenCode majors into this one vocabulary, and
// [Capabilities] names what still differs.
//
// Start with [Feature] and [Hooks]. To add a feature, write a package that
// exports a Feature, and list it in bridge/cmd/tare/features.go.
//
// The features have a folder each. One knows this package and the shared ones,
// and never the bridge or another feature:
//
//	title   keeps other plugins' text out of the call that names a session
//	steps   has the calls of one reply run in order, so that fewer replies are needed
//	system  shortens the system prompt and the tools' descriptions
//	skills  loads skills on demand
//	mcp     offers MCP servers through one proxy tool
//	prune   shortens the history, and lets the model recall what was cut
//	update  says when a newer release exists
//
// The other folders are shared by the features, the server and the commands:
//
//	cache         the one model of the providers' prompt caches
//	tokens        counts and estimates tokens
//	search        finds things by what is said about them
//	stock         recognises OpenCode's own prompts and tool texts
//	hostconfig    finds and reads OpenCode's config files
//	userfile      reads files as people's editors save them
//	store         keeps Tare's own files
//	recent        bounds what is kept for each session
//	process       runs a program that cannot outlive this one
//	handlerstest  an environment for a feature's unit tests
package handlers
