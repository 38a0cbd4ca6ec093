package mcp

import "time"

// conventions are the names and defaults that one major gives MCP, and that a
// slim server must keep to.
type conventions struct {
	// callTimeout is the default, and progressRenews says that a report of
	// progress starts it afresh.
	callTimeout    time.Duration
	progressRenews bool
	// sessionKey is where a call's metadata names the session, if it does.
	sessionKey string
	// savesData says that data which no model can be shown goes to a file.
	savesData bool
	// howToLogIn is a format that takes the server's name.
	howToLogIn string

	// listTool and readTool are the host's own tools for resources. Each asks for
	// a permission, on "<resourcePrefix><server>:<uri>".
	listTool, readTool             string
	listPermission, readPermission string
	resourcePrefix                 string
	// listSuffix follows the server's name when all its resources are meant.
	listSuffix string
}

func conventionsOf(major int) conventions {
	if major >= 2 {
		return conventions{
			callTimeout: 12 * time.Hour,
			sessionKey:  "ai.opencode/sessionID",
			savesData:   true,
			howToLogIn:  "sign in to %s from /mcps",
			listTool:    "opencode_list_mcp_resources", listPermission: "opencode_list_mcp_resources",
			readTool: "opencode_read_mcp_resource", readPermission: "opencode_read_mcp_resource",
		}
	}
	return conventions{
		callTimeout: time.Minute, progressRenews: true,
		howToLogIn: "run: opencode mcp auth %s",
		listTool:   "list_mcp_resources", listPermission: "read",
		readTool: "read_mcp_resource", readPermission: "read",
		resourcePrefix: "mcp:", listSuffix: ":*",
	}
}
