package sessions

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
)

// Each row of a message or part holds it as JSON, without its id.

func (r reader) messagesV1(b *builder, how Depth) error {
	wanted := `session_id = ?`
	if how == UsageOnly {
		// Those of the messages that asked for a summary, since they are not the user's turns.
		wanted = `message_id IN (SELECT data ->> 'parentID' FROM message WHERE session_id = ? AND data GLOB '*"summary":*true*')`
	}
	parts, err := partsOf[partV1](r, `SELECT message_id, data FROM part WHERE `+wanted+` ORDER BY id`, b.ID)
	if err != nil {
		return err
	}
	var id string
	var data []byte
	return r.each(`SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id`, b.ID, []any{&id, &data}, func() error {
		info := infoV1{ID: id}
		if err := decode(id, data, &info); err != nil {
			return err
		}
		b.addV1(info, parts[id])
		return nil
	})
}

func (r reader) messagesV2(b *builder, how Depth) (err error) {
	// Until a step has ended, its content has rows of its own.
	var running map[string][]partV2
	if how == Whole && r.has("session_part") {
		if running, err = partsOf[partV2](r, `SELECT message_id, data FROM session_part WHERE session_id = ? ORDER BY message_id, ordinal`, b.ID); err != nil {
			return err
		}
	}
	var id, kind string
	var data []byte
	column := "data"
	if how == UsageOnly {
		column = `json_remove(data, '$.content', '$.files', '$.native')` // SQLite passes over them several times as fast
	}
	err = r.each(`SELECT id, type, `+column+` FROM session_message WHERE session_id = ? ORDER BY seq`, b.ID, []any{&id, &kind, &data}, func() error {
		entry := messageV2{ID: id, Type: kind}
		if err := decode(id, data, &entry); err != nil {
			return err
		}
		if parts, found := running[id]; found {
			entry.Content = parts
		}
		b.addV2(entry)
		return nil
	})
	if err != nil || !r.has("blob") {
		return err
	}
	return r.inlineMedia(b)
}

// partsOf returns the rows of a query for a session's parts, by their message's id.
func partsOf[Part any](r reader, query, session string) (map[string][]Part, error) {
	parts := map[string][]Part{}
	var message string
	var data []byte
	return parts, r.each(query, session, []any{&message, &data}, func() error {
		var part Part
		err := decode(message, data, &part)
		parts[message] = append(parts[message], part)
		return err
	})
}

func decode(message string, data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("its message %s is damaged: %w", message, err)
	}
	return nil
}

// inlineMedia replaces OpenCode 2's references to its table of images by their content.
func (r reader) inlineMedia(b *builder) error {
	for _, message := range b.Messages {
		for _, call := range message.Calls {
			for i, media := range call.Media {
				hash, stored := strings.CutPrefix(media.URL, "media:")
				if !stored {
					continue
				}
				var content []byte
				err := r.each(`SELECT data FROM blob WHERE hash = ?`, hash, []any{&content}, func() error {
					call.Media[i].URL = "data:" + media.Mime + ";base64," + base64.StdEncoding.EncodeToString(content)
					return nil
				})
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
