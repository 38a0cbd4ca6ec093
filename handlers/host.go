package handlers

import "context"

// Host is the running OpenCode, reached through the loader. Features use its
// methods, and one with services of its own wraps it in a type that has more.
// Called as a function, it takes a service by name and decodes the answer into
// result, unless that is nil.
type Host func(ctx context.Context, service string, params, result any) error

// A Skill is one that the host can load.
type Skill struct {
	// Name is what the host's skill tool accepts.
	Name        string `json:"name"`
	Description string `json:"description"`
	// Path is that of its SKILL.md. A built-in skill's is not a real one.
	Path string `json:"path"`
	// Content is the text after the frontmatter. Host.Skills leaves it out.
	Content string `json:"content,omitempty"`
	// Manual says that its author keeps it out of the catalog, so that it is
	// loaded only when the user names it. Only OpenCode 2 has such skills.
	Manual bool `json:"manual,omitempty"`
}

// An Agent is one of the host's, built in or the user's.
type Agent struct {
	Name string `json:"name"`
	// Prompt is the agent's own system prompt, if it has one.
	Prompt string `json:"prompt"`
	Rules  Rules  `json:"rules"`
}

// A Toast is a passing message on the user's screen.
type Toast struct {
	Title   string `json:"title"`
	Message string `json:"message"`
	// Variant is "info", "success", "warning" or "error".
	Variant string `json:"variant"`
}

// A Generation is the answer to a side call.
type Generation struct {
	Text string `json:"text"`
	// Usage is zero on OpenCode 2, which does not report it.
	Usage Usage `json:"usage"`
}

// Skills lists every skill that the host knows, denied ones included.
func (h Host) Skills(ctx context.Context) (skills []Skill, err error) {
	err = h(ctx, "skills", nil, &skills)
	return skills, err
}

// A SkillText is what the host's skill tool would load.
type SkillText struct {
	// Title is the name in the frontmatter.
	Title   string `json:"title"`
	Content string `json:"content"`
}

// SkillText returns one of the host's skills, which need not have a file.
func (h Host) SkillText(ctx context.Context, name string) (text SkillText, err error) {
	err = h(ctx, "skillText", map[string]string{"name": name}, &text)
	return text, err
}

// Agents lists the host's agents.
func (h Host) Agents(ctx context.Context) (agents []Agent, err error) {
	err = h(ctx, "agents", nil, &agents)
	return agents, err
}

// Models lists the models of the providers that the user has set up.
func (h Host) Models(ctx context.Context) (models []Model, err error) {
	err = h(ctx, "models", nil, &models)
	return models, err
}

// Toast shows a message, if there is a screen to show it on.
func (h Host) Toast(ctx context.Context, toast Toast) error {
	return h(ctx, "toast", toast, nil)
}

// An Approval is a permission that a running call needs, as the host would ask for it.
type Approval struct {
	// Handle is that of the call's Invocation.
	Handle     string `json:"handle"`
	Permission string `json:"permission"`
	Resource   string `json:"resource"`
	// Always is the pattern that the user allows by answering "always".
	Always string `json:"always"`
	// Metadata reaches other plugins, and clients that show it.
	Metadata any `json:"metadata,omitempty"`
}

// Approve has the host apply the user's rules to a running call, asking the user if
// they say so. A tool that gets an error must return an error, and the model then
// reads the host's own refusal.
func (h Host) Approve(ctx context.Context, asked Approval) error {
	return h(ctx, "permit", asked, nil)
}

// Permit is Approve for a plain question about one resource.
func (h Host) Permit(ctx context.Context, call Invocation, permission, resource string) error {
	return h.Approve(ctx, Approval{Handle: call.Handle, Permission: permission, Resource: resource, Always: resource})
}

// Generate asks a model one question on a session's behalf, outside its history.
func (h Host) Generate(ctx context.Context, session string, model ModelRef, prompt string) (answer Generation, err error) {
	err = h(ctx, "generate", map[string]any{"session": session, "model": model, "prompt": prompt}, &answer)
	return answer, err
}

// A Registry is the npm registry that the user's settings name, and the way to it.
type Registry struct {
	URL           string `json:"url"`
	Authorization string `json:"authorization"`
	Proxy         string `json:"proxy"`
	// CA holds the only certificates to trust, and Insecure turns their check off.
	CA       string `json:"ca"`
	Insecure bool   `json:"insecure"`
}

// Registry returns the user's npm registry. Its URL is empty if there is none.
func (h Host) Registry(ctx context.Context) (registry Registry, err error) {
	err = h(ctx, "registry", nil, &registry)
	return registry, err
}
