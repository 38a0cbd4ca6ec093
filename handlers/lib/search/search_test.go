package search

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

var library = []Document{
	{Name: "go-testing", Text: "Table tests, subtests and fixtures for Go."},
	{Name: "py-testing", Text: "Fixtures and parametrised tests with pytest."},
	{Name: "release-notes", Text: "Write a change log from merged pull requests."},
	{Name: "gym", Text: "Requests for a plan of pull ups."},
	{Name: "cluster", Text: "Deploying services to Kubernetes."},
	{Name: "tuning", Text: "Slow PostgreSQL queries."},
	{Name: "weatherforecast", Text: "Rain or shine."},
	{Name: "cv", Text: "Polish a résumé."},
	{Name: "native", Text: "Templates in C++."},
	{Name: "dotnet", Text: "Records in C#."},
	{Name: "zh-db", Text: "优化数据库查询的性能"},
	{Name: "zh-ui", Text: "设计网页界面"},
	{Name: "ja-review", Text: "コードレビューを行い、バグを見つけます"},
	{Name: "ko-ship", Text: "서버를 배포합니다"},
	{Name: "how-to", Text: "Help."},
	{Name: "mcp-browser", Text: "A server.", Passages: []string{"takeScreenshot: capture the page", "close_tab: leave the site"}},
}

func TestSearch(t *testing.T) {
	index := New(library)
	for query, want := range map[string][]string{
		"How do I deploy my service?": {"cluster"},
		"please help with rain":       {"weatherforecast"},
		"kuberentes":                  {"cluster"},
		"postgres":                    {"tuning"},
		"forecast":                    {"weatherforecast"},
		"RESUME":                      {"cv"},
		"ｐｙｔｅｓｔ":                      {"py-testing"},
		"c++":                         {"native"},
		"C#":                          {"dotnet"},
		"go tests":                    {"go-testing"},
		"tests":                       {"py-testing", "go-testing"},
		"help":                        {"how-to"},
		"pytest tests":                {"py-testing", "go-testing"},
		"tests -pytest":               {"go-testing"},
		"--pytest - fixture":          {"py-testing"},
		`"pull request"`:              {"release-notes"},
		`pull -"pull requests"`:       {"gym"},
		`"kubernetes deploying"`:      {"cluster"},
		`"kubernetes`:                 {"cluster"},
		"*-testing":                   {"go-testing", "py-testing"},
		"kub*":                        {"cluster"},
		"**kubernetes**":              {"cluster"},
		"数据库很慢":                       {"zh-db"},
		"レビューしてください":                  {"ja-review"},
		"배포":                          {"ko-ship"},
		"how-to":                      {"how-to"},
		"screenshot":                  {"mcp-browser"},
		"screenshot -tab":             {"mcp-browser"},
		"screenshot -server":          nil,
		"the of and":                  nil,
		"xylophone":                   nil,
		"":                            nil,
	} {
		if diff := cmp.Diff(want, index.Search(query), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", query, diff)
		}
	}
}

func TestOneGoodMatchIsNotPaddedWithWeakOnes(t *testing.T) {
	index := New([]Document{
		{Name: "pdf-forms", Text: "Fill in the forms of a PDF file."},
		{Name: "backups", Text: "Create a copy of each file."},
		{Name: "logos", Text: "Create an image file for a brand."},
		{Name: "changelog", Text: "Keep a file of changes, and create releases."},
		{Name: "knots", Text: "Tie a rope."},
	})
	for query, want := range map[string][]string{
		"create a PDF file": {"pdf-forms"},
		"pdf rope":          {"knots", "pdf-forms"},
		"create":            {"backups", "changelog", "logos"},
		"pdf *":             {"backups", "changelog", "knots", "logos", "pdf-forms"},
	} {
		if got := slices.Sorted(slices.Values(index.Search(query))); !slices.Equal(got, want) {
			t.Errorf("%s found %v, want %v", query, got, want)
		}
	}
}

// The index stems only the words that start as the one asked for does.
func TestEveryFormOfAWordIsFoundByItsStem(t *testing.T) {
	starts := strings.Fields("d l t sk ug ear hop happ poss sens rel gener commun agr us on idl gent")
	endings := strings.Fields("y ying ies ied ly e ed ing s ibility ational izer ization iveness ousness ency ably eed icate alism logy")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(starts).Draw(t, "start") + strings.Join(rapid.SliceOfN(rapid.SampledFrom(endings), 0, 2).Draw(t, "endings"), "")
		index := New([]Document{{Text: text}})
		if forms := index.formsOf(stem(text)); len(forms) != 1 {
			t.Fatalf("%s is not found as %s", text, stem(text))
		}
	})
}

func TestStarAndExclusionsListByName(t *testing.T) {
	index := New(library)
	for query, want := range map[string]int{"*": len(library), "* -fixtures": len(library) - 2, "-fixtures": len(library) - 2} {
		if got := index.Search(query); len(got) != want || !slices.IsSorted(got) {
			t.Errorf("%s found %v, want %d sorted names", query, got, want)
		}
	}
}

func TestOrderOfDocumentsDoesNotMatter(t *testing.T) {
	const query = "tests and fixtures for pull requests on a server"
	want := New(library).Search(query)
	rapid.Check(t, func(t *rapid.T) {
		if got := New(rapid.Permutation(library).Draw(t, "documents")).Search(query); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestNearest(t *testing.T) {
	candidates := []string{"create_issue", "create_branch", "list_issues", "get_file_contents", "pdf"}
	for name, want := range map[string][]string{
		"craete_issue": {"create_issue", "list_issues"},
		"ListIssues":   {"list_issues"},
		"file":         {"get_file_contents"},
		"pfd":          {"pdf"},
		"weather":      nil,
		"":             nil,
	} {
		if got := Nearest(name, candidates, 2); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func FuzzSearch(f *testing.F) {
	for _, seed := range []string{`-"a b" c* "d`, "数据库 -", "\xff*(", "y's ' ''s"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, query, text string) {
		found := New([]Document{{Name: "a", Text: text}, {Name: "b", Passages: []string{text, text}}}).Search(query)
		if len(found) > 2 || (len(found) == 2 && found[0] == found[1]) {
			t.Errorf("found %v", found)
		}
		if near := Nearest(query, []string{text}, 1); len(near) == 1 && near[0] != text {
			t.Errorf("suggested %q", near)
		}
	})
}
