package handlers

// Capabilities says what a host does, where OpenCode's two majors differ. Code asks
// for the one that it depends on, so that the condition gives its reason.
//
// Not every difference is here. What is more than a yes or a no is kept by major
// beside its use: the hosts' files and texts in the packages under opencode, the
// default texts in seeds and package system, MCP's names and limits in package mcp,
// and the host's command line and stored sessions in the commands that use them. The
// few differences between releases of one major go by [Env.HostVersion].
type Capabilities struct {
	// LabelTitleCalls says that a title call arrives with the Kind Title. Without
	// it, only the prompt's text tells such a call from a main one.
	LabelTitleCalls bool
	// CompactInPlace says that a summary is asked for in a request like any other,
	// with the tools and the whole history. Without it, the summariser is given an
	// excerpt and no tools.
	CompactInPlace bool
	// ShowWholeSessions says that a plugin can ask for the messages that a compaction
	// replaced. Without it, they are read from the host's database.
	ShowWholeSessions bool
	// ReserveShareOfWindow says that the host compacts when a share of the window
	// is left. Without it, the host keeps room for one answer.
	ReserveShareOfWindow bool
	// WarmCaches says that the host has a setting to renew a cache during a pause.
	WarmCaches bool
	// CodeMode says that MCP tools are by default called from code, through the
	// execute tool, and listed in the system prompt.
	CodeMode bool
	// SplitSystemPrompt says that the agent's prompt is a system message of its
	// own, and that the user's instructions come after the host's lists. Without
	// it they are one text, with the lists last.
	SplitSystemPrompt bool
	// HideTools says that a Definition can be Hidden.
	HideTools bool
	// FilterFailures says that a failed call of a host tool reaches its filter.
	FilterFailures bool
	// TakeParsedSkills says that a skill is handed over with its text, and gives
	// way to one of the host's. Without it the host is given a folder and reads
	// the file by its own rules, and of two with one name either may win.
	TakeParsedSkills bool
	// NameSkillsByFolder says that a skill is known by its folder, and that its
	// frontmatter can keep it out of the catalog. Without it, the frontmatter names it.
	NameSkillsByFolder bool
	// RunAsService says that windows share a background server, which keeps the
	// plugin loaded until `opencode service stop`.
	RunAsService bool
	// ObeyPolicies says that the "policies" of the config files can deny tools,
	// skills and MCP servers.
	ObeyPolicies bool
	// ReconfigureLive says that the host shows its MCP servers only after its start,
	// and takes changes to them at any time. Without it, it listens once, at its start.
	ReconfigureLive bool
	// LendConnections says that the host keeps the logins of MCP servers to itself,
	// and lets a plugin call over its connections. Without it, tokens are in a file.
	LendConnections bool
	// CheckArguments says that a call's arguments are fitted to the tool's schema,
	// and refused if they still break it. Without it, they go to the tool as written.
	CheckArguments bool
	// Elicit says that an MCP server may put a question to the user.
	Elicit bool
	// SkipOddServers says that an MCP entry in another tool's form is passed over.
	// Without it, such an entry can keep the host from starting.
	SkipOddServers bool
	// JoinPluginLists says that every "plugin" and "plugins" list counts. Without it
	// only "plugin" does, and of the global files only the last that has one.
	JoinPluginLists bool
	// LoadSidebarUnlisted says that a plugin's sidebar comes with its server half.
	// Without it, a tui.json must list the plugin too.
	LoadSidebarUnlisted bool
	// KeepLoginsInDatabase says that the providers' logins are stored with the
	// sessions. Without it, they are in files of their own.
	KeepLoginsInDatabase bool
}

// CapabilitiesOf describes a host by its major, and any later major like the second.
// Code that has an Env asks [Env.Can].
func CapabilitiesOf(major int) Capabilities {
	if major >= 2 {
		return Capabilities{
			LabelTitleCalls:      true,
			CompactInPlace:       true,
			ReserveShareOfWindow: true,
			WarmCaches:           true,
			CodeMode:             true,
			RunAsService:         true,
			ObeyPolicies:         true,
			ReconfigureLive:      true,
			LendConnections:      true,
			CheckArguments:       true,
			Elicit:               true,
			SplitSystemPrompt:    true,
			HideTools:            true,
			FilterFailures:       true,
			TakeParsedSkills:     true,
			NameSkillsByFolder:   true,
			SkipOddServers:       true,
			JoinPluginLists:      true,
			LoadSidebarUnlisted:  true,
			KeepLoginsInDatabase: true,
		}
	}
	return Capabilities{ShowWholeSessions: true}
}

// Can returns what the host that shook hands does.
func (e Env) Can() Capabilities { return CapabilitiesOf(e.Major) }
