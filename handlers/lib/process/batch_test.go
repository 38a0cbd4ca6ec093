package process

import "testing"

func TestBatchArgumentsStayArguments(t *testing.T) {
	got, err := batchLine(`C:\Program Files\npx.cmd`, []string{"-y", "@scope/name", "a&b", "%PATH%", `say \"hi"`, `C:\dir\`, ""})
	const want = `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\npx.cmd" -y @scope/name "a&b" "%%cd:~,%PATH%%cd:~,%" "say \\""hi""" "C:\dir\\" """`
	if got != want || err != nil {
		t.Errorf("got  %s (%v)\nwant %s", got, err, want)
	}
	if _, err := batchLine("x.cmd", []string{"a\nb"}); err == nil {
		t.Error("a line break would cut the command short")
	}
}
