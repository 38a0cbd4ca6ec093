package model

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
)

// An item is one entry of a Responses request's input.
type item struct {
	Type, ID string

	Role    string
	Content content

	Summary   content
	Encrypted string `json:"encrypted_content"`

	CallID          string `json:"call_id"`
	Name, Arguments string
	Output          content
}

func parseResponses(r *Request) error {
	var body struct {
		Model        string
		Instructions string
		Include      []string
		Tools        []struct {
			Name, Description string
			Parameters        json.RawMessage
		}
		Input []item
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model = body.Model
	r.wantsEncrypted = slices.Contains(body.Include, "reasoning.encrypted_content")
	for _, tool := range body.Tools {
		r.addTool(ToolDefinition{tool.Name, tool.Description, tool.Parameters}, false)
	}
	if body.Instructions != "" {
		r.addSystem(body.Instructions)
	}
	for i := range body.Input {
		body.Input[i].Type = cmp.Or(body.Input[i].Type, "message")
		r.addItem(body.Input[i])
	}
	return checkItems(body.Input)
}

// addItem joins the items of one answer into a message, and their outputs into another.
func (r *Request) addItem(it item) {
	var b block
	switch it.Type {
	case "reasoning":
		b = it.Summary.block(it.Type + it.Encrypted)
		message := r.messageOf("assistant")
		message.Thinking = joinLines(message.Thinking, b.text)
	case "function_call":
		b = block{label: it.Type + it.CallID, text: it.Name + it.Arguments}
		message := r.messageOf("assistant")
		message.Calls = append(message.Calls, Call{it.Name, json.RawMessage(it.Arguments), it.CallID})
	case "function_call_output":
		b = it.Output.block(it.Type + it.CallID)
		message := r.messageOf("tool")
		message.Results = append(message.Results, Result{CallID: it.CallID, Text: b.text, Images: b.images})
	case "compaction_trigger":
		r.wantsCheckpoint = true
	case "message":
		b = it.Content.block(it.Role)
		if it.Role == "assistant" {
			message := r.messageOf(it.Role)
			message.Text = joinLines(message.Text, b.text)
		} else {
			r.addMessage(Message{Role: it.Role, Text: b.text, Images: b.images})
		}
	}
	r.blocks = append(r.blocks, b)
}

func streamResponses(w io.Writer, r *Request, step Step) {
	answer := newAnswerID(step.Thinking != "")
	response := object{"id": "resp_" + string(answer), "object": "response", "created_at": r.Received.Unix(), "model": r.Model, "status": "in_progress"}
	sendEvent(w, "response.created", object{"response": response})

	output := []object{}
	// sendItem announces an item without its payload, sends the events that carry that, and repeats it whole.
	sendItem := func(kind string, empty, payload object, events ...object) {
		id, index := answer.itemID(kind, len(output)), len(output)
		empty["type"], empty["id"], empty["status"] = kind, id, "in_progress"
		sendEvent(w, "response.output_item.added", object{"output_index": index, "item": empty})
		for _, event := range events {
			event["item_id"], event["output_index"] = id, index
			sendEvent(w, event["type"].(string), event)
		}
		whole := maps.Clone(empty)
		maps.Copy(whole, payload)
		whole["status"] = "completed"
		sendEvent(w, "response.output_item.done", object{"output_index": index, "item": whole})
		output = append(output, whole)
	}
	if step.Thinking != "" {
		summary := object{"type": "summary_text", "text": step.Thinking}
		payload := object{"summary": []object{summary}}
		if r.wantsEncrypted {
			payload["encrypted_content"] = seal(string(answer))
		}
		sendItem("reasoning", object{"summary": []object{}}, payload,
			object{"type": "response.reasoning_summary_part.added", "summary_index": 0, "part": object{"type": "summary_text", "text": ""}},
			object{"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": step.Thinking},
			object{"type": "response.reasoning_summary_part.done", "summary_index": 0, "part": summary})
	}
	if r.wantsCheckpoint {
		sendItem("compaction", object{}, object{"encrypted_content": seal(string(answer))})
	} else if step.Text != "" {
		sendItem("message", object{"role": "assistant", "content": []object{}},
			object{"content": []object{{"type": "output_text", "text": step.Text, "annotations": []object{}}}},
			object{"type": "response.output_text.delta", "content_index": 0, "delta": step.Text})
	}
	for _, call := range step.Calls {
		arguments := encode(call.Args)
		sendItem("function_call", object{"call_id": call.ID, "name": call.Name, "arguments": ""}, object{"arguments": arguments},
			object{"type": "response.function_call_arguments.delta", "delta": arguments})
	}

	response["status"], response["output"] = "completed", output
	response["usage"] = object{
		"input_tokens":         r.Usage.Prompt(),
		"input_tokens_details": object{"cached_tokens": r.Usage.CacheRead},
		"output_tokens":        r.Usage.Output,
		"total_tokens":         r.Usage.Prompt() + r.Usage.Output,
	}
	sendEvent(w, "response.completed", object{"response": response})
}
