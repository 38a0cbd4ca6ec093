package userfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var saved = map[string]string{
	"clean":         `{"a":"é"}`,
	"BOM and CRLF":  "\ufeff{\r\n\"a\":\"é\"\r\n}\r\n",
	"comments":      "/* x */ {\"a\":\"é\",} // no line end",
	"UTF-16":        "\xff\xfe{\x00\"\x00a\x00\"\x00:\x00\"\x00\xe9\x00\"\x00}\x00",
	"old Mac lines": "// x\r{\"a\":\"é\"}",
}

func read(t testing.TB, content string) ([]byte, error) {
	path := filepath.Join(t.TempDir(), "mon fichier é.jsonc")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return JSON(path)
}

func TestFilesAsPeopleSaveThemReadLikeCleanOnes(t *testing.T) {
	for name, content := range saved {
		var value struct{ A string }
		if raw, err := read(t, content); err != nil || json.Unmarshal(raw, &value) != nil || value.A != "é" {
			t.Errorf("%s: %s, %v", name, raw, err)
		}
	}
	for _, content := range []string{"", "\ufeff", " \n", "// only a comment"} {
		if raw, err := read(t, content); err != nil || strings.TrimSpace(string(raw)) != "{}" {
			t.Errorf("%q: %s, %v", content, raw, err)
		}
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"a\" 1}":             "line 2",
		"{\"a\":\"\xe9\"}":        "save it as UTF-8",
		strings.Repeat("[", 5000): "limit of 200 levels",
		`{"a":`:                   "unexpected EOF",
	} {
		if _, err := read(t, content); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "mon fichier é") {
			t.Errorf("%.20q: %v, want %s", content, err, want)
		}
	}
}

func FuzzWhatIsAcceptedIsJSON(f *testing.F) {
	for _, content := range saved {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if raw, err := Standardize(content); err == nil && !json.Valid(raw) {
			t.Errorf("%q became %q", content, raw)
		}
	})
}

func TestBracketsInTextAreNoNesting(t *testing.T) {
	open := strings.Repeat("{", 2*maxDepth)
	if _, err := Parse(`{"a": "\"` + open + `"} // ` + open); err != nil {
		t.Errorf("open brackets in a string and a comment: %v", err)
	}
	if _, err := Parse(strings.Repeat(`["]", /* ] */`, 2*maxDepth)); err == nil || !strings.Contains(err.Error(), "nested deeper") {
		t.Errorf("nesting behind closing brackets in text: %v", err)
	}
}

func TestAFaultyValueIsPlacedAndExplainedButNotQuoted(t *testing.T) {
	for text, want := range map[string]string{`{"a": "C:\secret"}`: "backslash", "{\"a\": \"secret\n, \"b\": 1}": "not closed", `{"a": secret}`: "needs quotes"} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "line 1, column 7") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
