package search

// Misspelt returns the candidate that name is most likely a slip of the fingers
// for, or "". It is stricter than Nearest, for when a name that is merely alike
// may well be right: "Bash" and "bassh" are slips for "bash", "bash_jobs" is not.
func Misspelt(name string, candidates []string) string {
	written := spell(name).letters
	allowed := 1
	if len(written) >= twoTypos {
		allowed = 2
	}
	for _, near := range Nearest(name, candidates, 1) {
		if near != name && distance(written, spell(near).letters) <= allowed {
			return near
		}
	}
	return ""
}
