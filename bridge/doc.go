// Package bridge is the long-lived process behind the plugin: it serves the
// loader's calls, runs the features' hooks, and answers with their edits.
//
// A call arrives in serve.go, over the pipe in stream.go, and pulse.go shows the
// loader that its answer is coming. plugin.go starts the features at the handshake,
// and passes events on. The other calls have a file for each kind:
//
//	configure.go  what to change as the host starts, and the tools whose name is taken
//	head.go       the tool definitions and the system prompt
//	history.go    the messages, with mirror.go for the copy that lets only new ones cross
//	tools.go      Tare's own tools, and the guards and filters around the host's
//	refusal.go    what to take back when a provider refuses a request
//
// session.go has all that is kept of a session. facts.go completes a request with
// what only the host knows, through host.go. An edit goes back as a splice
// (splice.go), and standby.go writes it down for a start without the binary.
//
// The server runs inside OpenCode's turns. It knows the contract in package
// handlers, and neither a feature nor a command. It is this package and these:
//
//	config  each feature's options, from their layers; config/reference writes their schema and manual
//	ledger  what was spent and saved: the status file, the sessions' accounts and the totals
//	logs    the log of each process
//
// The commands run in a terminal:
//
//	cli            the list of commands; cli/internal has what several of them share
//	cli/check      compares what an installed OpenCode sends with what Tare's texts were written for
//	cli/doctor     finds what keeps Tare from saving
//	cli/explain    shows a session, in a terminal, in the sidebar and in /tare, and overrules its pruning
//	cli/install    registers Tare with OpenCode
//	cli/logs       shows the newest log
//	cli/replay     bills recorded sessions with and without Tare
//	cli/serve      runs this server
//	cli/stats      adds up what all sessions cost and saved
//	cli/texts      exports, imports and dumps the prompt and tool texts
//	cli/trial      runs the user's tasks with and without Tare
//	cli/uninstall  takes Tare out of OpenCode again
//
// The programs are:
//
//	cmd/tare      main and the list of features
//	cmd/generate  writes the loader's types
//	cmd/release   builds the npm packages
package bridge
