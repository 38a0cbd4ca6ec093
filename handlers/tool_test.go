package handlers

import "testing"

func TestAnMCPToolIsNamedAsTheHostsNameIt(t *testing.T) {
	if got := MCPToolName("a.b-c", "é😀9"); got != "a_b-c____9" {
		t.Error(got)
	}
}
