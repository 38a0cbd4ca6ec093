// Package mcp_test proves the MCP proxy in the real hosts.
package mcp_test

import (
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// The parts share one host, in which each opens projects of its own.
func TestInOneHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		env := map[string]string{"TARE_BINARY": host.Binary(t), "HTTP_PROXY": edgeServer(t)}
		shared := sharedHost{host.New(t, host.Options{Version: version, Stock: true, Env: env}).Serve(), version}
		t.Run("which servers Tare takes", shared.choice)
		t.Run("every mix of features names only what is there", shared.mixes)
		t.Run("slim is as stock", shared.differential)
		t.Run("OAuth stays the host's", shared.oauth)
		t.Run("the proxy", shared.proxy) // last, since it kills the host
	})
}

type sharedHost struct {
	server  *host.Server
	version host.Version
}

// open makes a project on the Anthropic wire. Its plugins and MCP servers end with the test.
func (shared sharedHost) open(t *testing.T, options host.Options) (*host.Host, *host.Server) {
	options.Wire = model.Anthropic
	h, s := shared.server.Beside(t, options)
	t.Cleanup(s.Restart) // nothing starts them again
	return h, s
}
