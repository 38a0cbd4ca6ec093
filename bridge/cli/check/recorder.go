package check

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

const (
	// listPath is where the lister plugin posts the host's tools.
	listPath = "/tools"
	// mcpPath is where the host finds an MCP server named sampleServer.
	mcpPath      = "/mcp"
	sampleServer = "sample"
)

// A recorder is the model. It answers the first step by starting the subagents,
// and everything else with a word.
type recorder struct {
	mu      sync.Mutex
	capture stock.Capture
	started bool
	mcp     http.Handler
}

// A tool is a definition as the model gets it, with a name, or as the host lists it, with an id.
type tool struct {
	ID, Name, Description string
	Parameters            json.RawMessage
}

type chatRequest struct {
	Model    string
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
	Tools []struct{ Function tool }
}

func newRecorder() *recorder {
	server := mcp.NewServer(&mcp.Implementation{Name: sampleServer, Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "never_called", InputSchema: object{"type": "object"}}, nil)
	return &recorder{
		capture: stock.Capture{Prompts: map[string]string{}, Tools: map[string]handlers.Definition{}},
		mcp:     mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}),
	}
}

func agentFor(model string) string { return "sample-" + strings.ReplaceAll(model, ".", "-") }

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == mcpPath {
		r.mcp.ServeHTTP(w, request)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var listed []tool
	var chat chatRequest
	switch body := json.NewDecoder(request.Body); {
	case request.URL.Path == listPath && body.Decode(&listed) == nil:
		for _, tool := range listed {
			r.add(tool.ID, tool)
		}
	case request.URL.Path == "/chat/completions" && body.Decode(&chat) == nil:
		r.record(chat)
		r.answer(w, chat)
	default:
		http.Error(w, "the probe reaches nothing else", http.StatusForbidden)
	}
}

func (r *recorder) add(name string, tool tool) {
	// The host lists a tool named invalid, but never sends it.
	if name != "invalid" && !strings.HasPrefix(name, sampleServer+"_") {
		r.capture.Tools[name] = handlers.Definition{Name: name, Description: tool.Description, Schema: tool.Parameters}
	}
}

func (r *recorder) record(chat chatRequest) {
	var system []string
	for _, message := range chat.Messages {
		var text string
		if message.Role == "system" && json.Unmarshal(message.Content, &text) == nil {
			system = append(system, text)
		}
	}
	if len(chat.Tools) == 0 {
		r.capture.Title = strings.Join(system, "\n")
		return
	}
	r.capture.Prompts[chat.Model] = strings.Join(system, "\n")
	for _, offered := range chat.Tools {
		r.add(offered.Function.Name, offered.Function)
	}
}

func (r *recorder) answer(w http.ResponseWriter, chat chatRequest) {
	delta, reason := object{"content": "done"}, "stop"
	if len(chat.Tools) > 0 && !r.started {
		r.started = true
		delta, reason = object{"tool_calls": r.subagentCalls()}, "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, choice := range []object{{"index": 0, "delta": delta}, {"index": 0, "delta": object{}, "finish_reason": reason}} {
		event, _ := json.Marshal(object{"choices": []object{choice}})
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (r *recorder) subagentCalls() (calls []object) {
	name, parameter := "task", "subagent_type"
	if _, found := r.capture.Tools["subagent"]; found {
		name, parameter = "subagent", "agent"
	}
	for i, model := range models[1:] {
		arguments, _ := json.Marshal(object{parameter: agentFor(model), "description": "sample", "prompt": "hello"})
		calls = append(calls, object{
			"index": i, "id": fmt.Sprint("call_", i), "type": "function", "function": object{"name": name, "arguments": string(arguments)},
		})
	}
	return calls
}

func (r *recorder) result() (stock.Capture, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, model := range models {
		if r.capture.Prompts[model] == "" {
			return r.capture, fmt.Errorf("OpenCode sent no request for the sample model %s", model)
		}
	}
	return r.capture, nil
}
