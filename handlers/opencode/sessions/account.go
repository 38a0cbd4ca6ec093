package sessions

// HasConsoleAccount reports whether `opencode console login` has left an account
// in the storage. OpenCode 1 then fetches its organisation's providers and rules.
func (s *Store) HasConsoleAccount() bool {
	for _, db := range s.databases {
		var id string
		if db.QueryRow(`SELECT active_account_id FROM account_state WHERE active_account_id IS NOT NULL`).Scan(&id) == nil {
			return true
		}
	}
	return false
}
