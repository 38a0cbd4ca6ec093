package tokens

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/pkoukk/tiktoken-go"
	offline "github.com/pkoukk/tiktoken-go-loader"
)

func TestPiecesAddUpToTheWhole(t *testing.T) {
	text := strings.Repeat("func main() {\n\tfmt.Println(\"héllo, 世界\")\n}\n", 200)
	if got, want := Count(text), len(o200k().encode(text)); got != want {
		t.Errorf("Count = %d, want %d", got, want)
	}
}

func TestBothTablesAreFilled(t *testing.T) {
	if newer, older := Count("hello world"), CountFor("gpt-4", "hello world"); newer != 2 || older != 2 {
		t.Errorf("two common words count as %d and %d tokens", newer, older)
	}
}

func TestTheTablesAreThoseOfTheLibrarysLoader(t *testing.T) {
	for _, name := range []string{tiktoken.MODEL_O200K_BASE, tiktoken.MODEL_CL100K_BASE} {
		got := map[string]int{}
		want, err := offline.NewOfflineLoader().LoadTiktokenBpe(name + tableExt)
		if err != nil || readRanks(name, got) != nil || !maps.Equal(got, want) {
			t.Errorf("%s has %d tokens and differs from the library's %d: %v", name, len(got), len(want), err)
		}
	}
}

func TestSpecialTokensAreOrdinaryText(t *testing.T) {
	if got := Count("<|endoftext|>"); got < 2 {
		t.Errorf("Count = %d, want the marker spelled out", got)
	}
}

func TestUnbrokenRunsAreCutAtCharacters(t *testing.T) {
	if end := pieceEnd(strings.Repeat("世", 1000)); end%3 != 0 || end > piece {
		t.Errorf("pieceEnd = %d", end)
	}
}

func TestEncodingFollowsTheModel(t *testing.T) {
	for id, want := range map[string]bool{"gpt-4": true, "openai/gpt-4-turbo": true, "gpt-3.5-turbo": true, "gpt-4o": false, "gpt-4.1": false, "claude-sonnet-4-5": false} {
		if usesCl100k(id) != want {
			t.Errorf("usesCl100k(%q) = %v", id, !want)
		}
	}
	const text = "これは日本語の文章です。トークンの数が違います。"
	if CountFor("gpt-4", text) <= CountFor("gpt-5.2", text) {
		t.Error("the older encoding should need more tokens for Japanese")
	}
}

func TestEstimateIsNearTheCount(t *testing.T) {
	code, err := os.ReadFile("tokens.go")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"code":    string(code),
		"prose":   strings.Repeat("The parser reads each line, and stops at the first error it finds. ", 20),
		"chinese": strings.Repeat("解析器逐行读取文件，并在发现第一个错误时停止。", 20),
	} {
		if ratio := float64(Estimate(text)) / float64(Count(text)); ratio < 0.8 || ratio > 1.2 {
			t.Errorf("%s: Estimate/Count = %.2f", name, ratio)
		}
	}
}

func BenchmarkLoadingAnEncoding(b *testing.B) {
	for b.Loop() {
		if err := readRanks(tiktoken.MODEL_O200K_BASE, make(map[string]int, o200kSize)); err != nil {
			b.Fatal(err)
		}
	}
}
