// Package bridge is the long-lived process behind the plugin: it serves the
// loader's calls, runs the features' hooks, and answers with their edits.
//
// A call arrives in serve.go, over the pipe in stream.go, and pulse.go shows the
// loader that its answer is coming. plugin.go starts the
// features at the handshake, and configure.go, head.go, history.go and tools.go
// each run one kind of hook. facts.go completes a request with what only the host
// knows, which it asks for by the methods in services.go.
//
// The folders below this one are of three kinds.
//
// The server runs inside OpenCode's turns. It knows the contract in package
// handlers, and no feature:
//
//	config  each feature's options, from their layers
//	ledger  what was saved: the status file and the totals
//	logs    the log of each process
//
// The commands run in a terminal. The server imports none of them:
//
//	cmd/tare           main, the list of features, and a file for each command
//	cmd/release        builds the npm packages
//	cmd/protocol       writes the loader's types from those of this package
//	install, doctor    register Tare with OpenCode, and find what is wrong
//	probe              finds out what an installed OpenCode sends
//	replay             bills recorded sessions with and without Tare
//	reference          writes the options' schema and their page of the manual
//	internal/trial     runs the user's tasks with and without Tare
//	internal/mcpform   the form of an MCP server's entry
//
// Both use these:
//
//	queue              runs work in order
//	report             formats figures, and keeps text plain
//	internal/sessions  reads the sessions that OpenCode has stored
package bridge
