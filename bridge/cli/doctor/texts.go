package doctor

import (
	"fmt"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/skills"
	"github.com/opencode-tare/tare/handlers/system"
)

// checkNames checks what only a feature can: that the folders and tools which its options name exist.
func (e *examination) checkNames() {
	problems, doubts := system.Audit(e.place, *config.Section[system.Options](e.options))
	for _, finding := range problems {
		e.add("texts", Problem, finding.Problem, finding.Fix)
	}
	for _, finding := range doubts {
		e.add("texts", Advice, finding.Problem, finding.Fix)
	}
	everywhere, here := skills.MissingFolders(e.place, config.Section[skills.Options](e.options))
	for _, path := range everywhere {
		e.add("options", Problem, skills.MissingWarning(path), "Correct skills.basePaths, then restart OpenCode.")
	}
	for _, path := range here {
		e.add("options", Advice, fmt.Sprintf("The skills folder %q is not in this project.", path), "If it is meant for other projects, nothing is wrong. Otherwise correct skills.basePaths.")
	}
}

func (e *examination) checkTexts() {
	if e.host.Major == hostconfig.Either {
		return // a text fits only one host or the other
	}
	findings := system.Findings(e.place, e.host.Major, e.host.Version)
	for _, finding := range findings {
		if finding.LeftAlone {
			e.add("unrecognised", Advice, finding.Problem, finding.Fix)
		} else {
			e.add("texts", Problem, finding.Problem, finding.Fix)
		}
	}
	if len(findings) == 0 {
		e.add("texts", OK, "Tare's shorter prompt and tool descriptions fit this OpenCode.", "")
	}
}
