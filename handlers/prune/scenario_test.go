package prune

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/opencode-tare/tare/handlers"
)

var update = flag.Bool("update", false, "rewrite the requests in testdata/*.txtar")

// TestScenarios plays each file in testdata, and compares the last request with
// the one in the file. After a change that is meant, refresh them with
//
//	go test ./handlers/prune -run Scenarios -update
//
// A scenario starts with what it shows, and has these sections:
//
//	options   the options of the section "prune", if any differ from the defaults
//	history   what happens, with a request after each line
//	request   what the model is sent in the end
//	others    the texts that tools return
//
// The lines of a history are:
//
//	user TEXT                  the user speaks
//	answer TEXT                the assistant ends its turn
//	say TEXT                   what the assistant says beside its next call
//	TOOL {ARGUMENTS} => NAME   a step whose call returns that section, or else the text NAME.
//	                           A read gets the host's line numbers, and "=> error NAME" fails
//	recall {ARGUMENTS}         a step that runs Tare's tool, as does prune. $2 is the id of the
//	                           second result, and $index that of the first index
//	much later                 a hundred turns with a few calls, and a pause that empties the cache
//	compaction                 the host replaces the history with a summary
//
// A batch comes only by "much later" or by "immediate" timing, so that no scenario
// depends on just when the planner finds that one pays.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			must(t, err)
			s := newScenario(t, archive)
			for line := range strings.Lines(s.sections["history"]) {
				s.play(strings.TrimSpace(line))
			}
			got := s.describeRequest()
			if !*update {
				if diff := cmp.Diff(s.sections["request"], got); diff != "" {
					t.Errorf("the request has changed; if that is meant, run with -update (-want +got):\n%s", diff)
				}
				return
			}
			for i, file := range archive.Files {
				if file.Name == "request" {
					archive.Files[i].Data = []byte(got)
				}
			}
			must(t, os.WriteFile(path, txtar.Format(archive), 0o600))
		})
	}
}

type scenario struct {
	*chat
	sections map[string]string
	// remark goes with the next call.
	remark string
	// ids are those of the results so far, as the model was shown them.
	ids []string
	// smallTalk holds the times of the messages that "much later" made.
	smallTalk map[int64]bool
}

// Control codes are written so that they can be seen.
var (
	toControlCodes   = strings.NewReplacer("<ESC>", "\x1b", "<CR>", "\r")
	fromControlCodes = strings.NewReplacer("\x1b", "<ESC>", "\r", "<CR>")
)

func newScenario(t *testing.T, archive *txtar.Archive) *scenario {
	s := &scenario{sections: map[string]string{"options": "{}"}, smallTalk: map[int64]bool{}}
	for _, file := range archive.Files {
		s.sections[file.Name] = strings.ReplaceAll(string(file.Data), "\r\n", "\n") // git may have changed line ends
	}
	s.chat = newChat(t, claude, func(o *Options) {
		decoder := json.NewDecoder(strings.NewReader(s.sections["options"]))
		decoder.DisallowUnknownFields()
		must(t, decoder.Decode(o))
	})
	s.env.Directory, s.env.State, s.messages, s.unchanged = "/shop", t.TempDir(), nil, 0
	s.restart()
	return s
}

func (s *scenario) play(line string) {
	switch verb, rest, _ := strings.Cut(line, " "); verb {
	case "":
	case "user":
		s.say(rest)
	case "answer":
		s.add(handlers.Message{Role: handlers.Assistant, Model: s.Model.ModelRef, Text: rest})
	case "say":
		s.remark = rest
	case "much":
		known := len(s.messages)
		s.muchLater()
		for _, message := range s.messages[known:] {
			s.smallTalk[message.Created] = true
		}
	case "compaction":
		s.compact(0)
	default:
		made := s.callOf(verb, rest)
		made.ID = fmt.Sprint("call", len(s.ids)+1)
		s.store(made)
		s.messages[len(s.messages)-1].Text, s.remark = s.remark, ""
		s.ids = append(s.ids, idIn(s.request()[len(s.sent)-1]))
	}
}

var idReference = regexp.MustCompile(`\$(\d+|index)`)

func (s *scenario) callOf(tool, rest string) handlers.Call {
	args, output, _ := strings.Cut(rest, " => ")
	if tool == recallTool || tool == pruneTool {
		return s.run(tool, json.RawMessage(idReference.ReplaceAllStringFunc(args, s.idFor)))
	}
	made := handlers.Call{Tool: tool, Input: json.RawMessage(args)}
	made.Output, made.Failed = strings.CutPrefix(output, "error ")
	if section, found := s.sections[made.Output]; found {
		made.Output = toControlCodes.Replace(section)
	}
	var named struct{ FilePath string }
	if err := json.Unmarshal(made.Input, &named); err != nil {
		s.t.Fatalf("%s %s: %v", tool, args, err)
	}
	if tool == "read" && !made.Failed {
		made.Output = readOf(named.FilePath, made.Output).Output
	}
	return made
}

func (s *scenario) idFor(reference string) string {
	if number, err := strconv.Atoi(reference[1:]); err == nil {
		return s.ids[number-1]
	}
	return idsIn(indexIn(strings.Join(s.sent, "")))[0]
}

func (s *scenario) describeRequest() string {
	var text bytes.Buffer
	sent := requestOf(s.messages, s.edits())
	for i, message := range sent {
		switch {
		case s.smallTalk[message.Created] && !s.smallTalk[sent[i-1].Created]:
			text.WriteString("(much later)\n")
		case s.smallTalk[message.Created] || message.folded:
			continue
		case message.Summary:
			text.WriteString("(the summary)\n")
		case message.Text != "":
			fmt.Fprintf(&text, "%s: %s\n", message.Role, message.Text)
		}
		for j, result := range message.results {
			fmt.Fprintf(&text, "call: %s %s\n", message.Calls[j].Tool, message.Calls[j].Input)
			for line := range strings.Lines(fromControlCodes.Replace(result.text)) {
				text.WriteString(strings.TrimRight("  | "+line, " \n") + "\n")
			}
		}
	}
	return text.String()
}
