package doctor

import (
	"fmt"

	"github.com/opencode-tare/tare/handlers/lib/route"
)

func (e *Exam) checkRefusals() {
	for _, refusal := range route.Open(e.place).Refusals() {
		message := fmt.Sprintf("%s goes without %s until %s, because of this: %s",
			refusal.Route, refusal.Savings, refusal.Until.Local().Format("2006-01-02 15:04"), refusal.Reason)
		e.Add("refused", Advice, message, "Nothing needs to change. To try again sooner, run: tare doctor --forget-refusals")
	}
}
