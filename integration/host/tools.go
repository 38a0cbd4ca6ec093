package host

import (
	"path/filepath"

	"github.com/opencode-tare/tare/integration/model"
)

// The built-in tools differ in name and arguments between the majors. These
// methods return the right call for the host, so that one script serves both.
// Relative paths are taken from the project.

// Read reads a file.
func (h *Host) Read(path string) model.Call { return h.fileCall("read", path, model.Args{}) }

// ReadLines reads limit lines of a file, from line offset.
func (h *Host) ReadLines(path string, offset, limit int) model.Call {
	return h.fileCall("read", path, model.Args{"offset": offset, "limit": limit})
}

// Write writes a file.
func (h *Host) Write(path, content string) model.Call {
	return h.fileCall("write", path, model.Args{"content": content})
}

// Edit replaces a text in a file.
func (h *Host) Edit(path, from, to string) model.Call {
	return h.fileCall("edit", path, model.Args{"oldString": from, "newString": to})
}

// Glob lists the files that match a pattern.
func (h *Host) Glob(pattern string) model.Call {
	return model.Tool("glob", model.Args{"pattern": pattern})
}

// Grep searches the project.
func (h *Host) Grep(pattern string) model.Call {
	return model.Tool("grep", model.Args{"pattern": pattern})
}

// Shell runs a command.
func (h *Host) Shell(command string) model.Call {
	args := model.Args{"command": command}
	if h.Version == V1Old {
		args["description"] = "Scripted command"
	}
	return model.Tool(h.byMajor("bash", "shell"), args)
}

// Skill loads a skill.
func (h *Host) Skill(name string) model.Call {
	return model.Tool("skill", model.Args{h.byMajor("name", "id"): name})
}

// Subagent gives a prompt to an agent such as "general". Script it with
// Model.Route(model.Asked(prompt), …).
func (h *Host) Subagent(agent, prompt string) model.Call {
	args := model.Args{h.byMajor("subagent_type", "agent"): agent, "description": "Scripted task", "prompt": prompt}
	return model.Tool(h.byMajor("task", "subagent"), args)
}

func (h *Host) fileCall(tool, path string, args model.Args) model.Call {
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Project, path)
	}
	args[h.byMajor("filePath", "path")] = path
	return model.Tool(tool, args)
}

func (h *Host) byMajor(one, two string) string {
	if h.Version.Major == 2 {
		return two
	}
	return one
}
