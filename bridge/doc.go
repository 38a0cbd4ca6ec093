// Package bridge is the long-lived process behind the plugin: it serves the
// loader's calls, runs the features' hooks, and answers with their edits.
//
// A call arrives in serve.go, over the pipe in stream.go, and pulse.go shows the
// loader that its answer is coming. plugin.go starts the features at the handshake,
// and configure.go, head.go, history.go and tools.go each run one kind of hook.
// session.go has all that is kept of a session. facts.go completes a request with
// what only the host knows, which it asks for by the methods in services.go.
// refusal.go has the features take back what a provider refuses.
//
// The server runs inside OpenCode's turns. It knows the contract in package
// handlers, and neither a feature nor a command. It is this package and these:
//
//	config   each feature's options, from their layers
//	ledger   what was spent and saved: the status file, the sessions' accounts and the totals
//	standby  the last edits of each session, which the loader sends if the binary is missing
//	logs     the log of each process
//
// The commands run in a terminal:
//
//	cli           the command line, with a file for each command
//	cli/check     finds out what an installed OpenCode sends
//	cli/doctor    finds what keeps Tare from saving
//	cli/explain   shows a session, in a terminal, in the sidebar and in /tare
//	cli/install   registers Tare with OpenCode, and takes it out again
//	cli/outgrown  finds and compacts the sessions that fit their window only with Tare
//	cli/stats     sums up what was spent and saved
//	cli/replay    bills recorded sessions with and without Tare
//	cli/stats     adds up what all sessions cost
//	cli/trial     runs the user's tasks with and without Tare
//
// The programs are:
//
//	cmd/tare      main and the list of features
//	cmd/generate  writes the loader's types, and holds what writes the options' reference
//	cmd/release   builds the npm packages
package bridge
