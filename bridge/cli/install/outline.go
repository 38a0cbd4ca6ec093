package install

import (
	"slices"

	"github.com/tailscale/hujson"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
)

// Outline returns a config file's text with an ellipsis for each value that
// installing has nothing to do with, other plugins' options included.
func Outline(text string) string {
	_, root, _ := jsonc.Parse(text) // one that does not parse has no items
	var foreign []*hujson.Value
	for _, setting := range jsonc.Items(root) {
		switch setting.Key {
		case "$schema":
		case sharedList, secondList:
			for _, item := range jsonc.Items(setting.Value) {
				spec, options := partsOf(item.Value)
				name, _ := packageOf(jsonc.String(spec), "")
				if entry := (Entry{Package: name}); options != nil && !entry.IsTare() && !entry.IsOld() {
					foreign = append(foreign, options)
				}
			}
		default:
			foreign = append(foreign, setting.Value)
		}
	}
	for _, value := range slices.Backward(foreign) {
		text = text[:value.StartOffset] + "…" + text[value.EndOffset:]
	}
	return text
}
