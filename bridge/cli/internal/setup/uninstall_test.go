package setup

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

const commented = `{
  "plugin": [
    "mine",
    // Prunes.
    "opencode-dcp@latest", // pinned no more
    "other",
    /* last */ "opencode-slim-mcp" // no comma
  ],
  "mcp": {
    "todo": {
      "command": "npx", // runs it
      "args": ["-y", "todo", "--key=s3cret"],
      "env": {"KEY": "s3cret"},
      "slim": true
    }
  }
}
`

func TestUninstallKeepsEachLaterEditAndNothingElse(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ old, new, oldBefore, newBefore string }{
		"a setting":               {old: "{\n", new: "{\n  // New.\n  \"model\": \"a/b\",\n"},
		"a plugin at the start":   {old: `"mine"`, new: "\"first\",\n    \"mine\""},
		"a plugin in the middle":  {old: `"other"`, new: "\"more\",\n    \"other\""},
		"options for a neighbour": {old: `"other"`, new: `["other", {"a": 1}]`},
		"a comment":               {old: `"mine",`, new: `"mine", // keep`},
		"a neighbour goes":        {old: "    \"mine\",\n", new: ""},
		"an argument":             {old: `"todo", `, new: `"todo@2", `},
		"a variable":              {old: `"KEY": "s3cret"`, new: `"KEY": "new"`},
		"Tare's options":          {`"TARE"`, `["TARE", {"debug": true}]`, "{", "{"},
		"a plugin after Tare":     {`"TARE"`, "\"TARE\",\n    \"later\"", `"mine"`, "\"later\",\n    \"mine\""},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, files{serverFile: commented})
			u.install(true)
			if record, _ := os.ReadFile(recordsPath(u.place)); strings.Contains(string(record), "s3cret") {
				t.Errorf("a key is recorded: %s", record)
			}
			u.edit(serverFile, c.old, c.new)
			u.uninstall()
			if c.oldBefore == "" {
				c.oldBefore, c.newBefore = c.old, c.new
			}
			u.expect("after uninstall", files{serverFile: strings.Replace(commented, c.oldBefore, c.newBefore, 1)})
		})
	}
}

func TestAServerThatTheUserHasRewrittenStaysSo(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{serverFile: `{"mcp": {"a": {"command": "npx", "args": ["a"]}}}`})
	u.install(false)
	u.edit(serverFile, `"npx"`, `"bunx"`)
	u.uninstall()
	u.expect("after uninstall", files{serverFile: `{"mcp": {"a": {"type": "local", "command": ["bunx", "a"]}}}`})
}

func TestAnEarlierEntryForTareComesBack(t *testing.T) {
	t.Parallel()
	const before = `{"plugin": [["opencode-tare@0.0.1", {"debug": true}], /* why */ "mine"]}`
	for _, debug := range []string{"true", "false"} {
		u := newUser(t, files{serverFile: before})
		u.install(false)
		u.edit(serverFile, "true", debug)
		u.edit(serverFile, "[[", `["later", [`)
		u.install(false) // which moves Tare to the start again
		notes := u.uninstall().Notes
		u.expect("after uninstall", files{serverFile: strings.NewReplacer("true", debug, `[[`, `["later", [`).Replace(before)})
		if len(notes) != 1 || !strings.Contains(notes[0], "run this again") || u.hasCopy() {
			t.Errorf("the notes are %q", notes)
		}
		u.uninstall()
		u.expect("after a second uninstall", files{serverFile: `{"plugin": ["later", /* why */ "mine"]}`})
	}
}

func TestAnInstallationThatWasTakenOutByHandIsForgotten(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{serverFile: commented})
	u.install(true)
	u.write(serverFile, `{"plugin": []}`)
	u.install(true)
	u.uninstall()
	u.expect("after uninstall", files{serverFile: `{"plugin": []}`})
}

// checkRoundTrip installs over a config, unless that is refused, and uninstalls again.
func checkRoundTrip(t *testing.T, u *user, text string) {
	u.write(serverFile, text)
	plan, err := u.scope(false).Install(u.binary, Choices{Replace: true, Slim: []string{"a"}})
	if err != nil {
		return
	}
	d := plan.documents[slices.IndexFunc(plan.documents, func(d *document) bool { return d.path == u.path(serverFile) })]
	entries := d.entries()
	if !entries[0].IsTare() || slices.ContainsFunc(entries[1:], hostconfig.Plugin.IsTare) || slices.ContainsFunc(entries, hostconfig.Plugin.IsOld) {
		t.Fatalf("%q became %q", text, d.text)
	}
	standard, _ := userfile.Standardize(d.text)
	for name, entry := range hostconfig.Members(hostconfig.Members(standard)["mcp"]) {
		warned, ofOpenCode2 := strings.Contains(strings.Join(plan.Notes, ""), "does not start with"), name == "servers" || name == "timeout"
		if hostconfig.ServerOf(entry).StopsOpenCode1() && !warned && !ofOpenCode2 {
			t.Fatalf("%s is left as %s", name, entry)
		}
	}

	stored, _ := json.Marshal(d.record)
	d.record = nil
	u.check(json.Unmarshal(stored, &d.record))
	installed := d.text
	if d.unregister(specOf(u.place)); d.text != d.original {
		t.Fatalf("%q became %q, and then %q", d.original, installed, d.text)
	}
}

func TestAnyLayoutComesBackByteForByte(t *testing.T) {
	t.Parallel()
	configs := rapid.Custom(func(t *rapid.T) string {
		space := func() string {
			return rapid.SampledFrom([]string{"", "", " ", "\n", "\n\n\t", "\r\n  ", " // a, b\n", "\n  // c\n  ", " /* d */ "}).Draw(t, "space")
		}
		join := func(brackets string, choices ...string) string {
			items := rapid.Permutation(choices).Draw(t, "order")[:rapid.IntRange(0, len(choices)).Draw(t, "count")]
			for i := range items {
				items[i] = space() + items[i] + space()
			}
			text := strings.Join(items, ",")
			if len(items) > 0 && rapid.Bool().Draw(t, "comma") {
				text += ","
			}
			return brackets[:1] + text + space() + brackets[1:]
		}
		list := func() string {
			return join("[]", `"mine"`, `"opencode-dcp"`, `"opencode-dcp"`, `["opencode-slim-system", {"reset": true}]`, `"opencode-tare"`, `null`)
		}
		server := join("{}", `"command":`+space()+`"npx"`, `"args": `+join("[]", `"a"`, `"npx"`), `"env": {"A": "b"}`, `"type": "stdio"`, `"slim": true`)
		return space() + join("{}", `"plugin": `+list(), `"plugins": `+list(), `"mcp": {"a": `+server+`}`, `"model": "a/b"`) + space()
	})
	u := newUser(t, nil)
	for seed := range 200 {
		checkRoundTrip(t, u, configs.Example(seed))
	}
}

func FuzzInstall(f *testing.F) {
	f.Add(`{"plugin": [["opencode-slim-mcp", {"a": 1 // b` + "\n" + `}], ["opencode-tare", {"mcp": 3}]], "plugins": [{}]}`)
	f.Add("// only a comment")
	f.Add(`{"mcp": {"a": [], "b": {"command": "x", "command": "y", "args": [], "enabled": 1}, "c": {"url": "u", "type": "sse"}}} // end`)
	f.Add(commented)
	f.Fuzz(func(t *testing.T, text string) { checkRoundTrip(t, newUser(t, nil), text) })
}
