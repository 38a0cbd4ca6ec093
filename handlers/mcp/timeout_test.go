package mcp

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// These tests run on a fake clock, which stands still while anything waits for a
// socket or a process. So their server is in memory. They are not parallel, since
// they replace the transport that all connections use.

func withServerInMemory(t *testing.T, server http.HandlerFunc) *project {
	usual := http.DefaultTransport
	http.DefaultTransport = inMemory{server}
	t.Cleanup(func() {
		synctest.Wait() // a connection that has closed may still be making its last request
		http.DefaultTransport = usual
	})
	return newProject(t, object{"box": object{"type": "remote", "url": "http://box.test/mcp", "slim": true}})
}

type inMemory struct{ server http.Handler }

func (m inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	body, pipe := io.Pipe()
	stream := &stream{PipeWriter: pipe, header: http.Header{}, status: make(chan int, 1)}
	context.AfterFunc(ctx, func() { body.CloseWithError(ctx.Err()) })
	go func() {
		m.server.ServeHTTP(stream, request)
		stream.Flush()
		pipe.Close()
	}()
	select {
	case status := <-stream.status:
		return &http.Response{StatusCode: status, Header: stream.header, Body: body, Request: request}, ctx.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A stream passes a response on as it is written.
type stream struct {
	*io.PipeWriter
	header http.Header
	status chan int
	begin  sync.Once
}

func (s *stream) Header() http.Header    { return s.header }
func (s *stream) WriteHeader(status int) { s.begin.Do(func() { s.status <- status }) }
func (s *stream) Flush()                 { s.WriteHeader(http.StatusOK) }

func (s *stream) Write(data []byte) (int, error) {
	s.Flush()
	return s.PipeWriter.Write(data)
}

func TestProgressRenewsTheTimeoutAndSilenceEndsTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cancelled atomic.Bool
		server, noArguments := sdk.NewServer(&sdk.Implementation{Name: "box"}, nil), object{"type": "object"}
		server.AddTool(&sdk.Tool{Name: "slow", InputSchema: noArguments}, func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			for step := range 10 {
				time.Sleep(2 * time.Second)
				_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: float64(step)})
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "finished"}}}, nil
		})
		server.AddTool(&sdk.Tool{Name: "silent", InputSchema: noArguments}, func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			<-ctx.Done()
			cancelled.Store(true)
			return nil, ctx.Err()
		})
		p := withServerInMemory(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil).ServeHTTP)
		p.setup.MCPTimeout = 3000
		p.start().expect("slow", `{}`, "finished")

		began := time.Now()
		p.expect("silent", `{}`, "timeout of 3s", "not sent again")
		if synctest.Wait(); time.Since(began) != 3*time.Second || !cancelled.Load() {
			t.Errorf("the call ended after %s; was the server told: %v", time.Since(began), cancelled.Load())
		}
	})
}

// Waiting out its timeout and then handing it back would make the user wait twice.
func TestAHangingServerDoesNotHoldUpTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int32
		p := withServerInMemory(t, func(_ http.ResponseWriter, request *http.Request) {
			requests.Add(1)
			<-request.Context().Done()
		})
		p.coldWait = coldWait
		began := time.Now()
		if p.start().taken() != "box" || !strings.Contains(p.changes.Skills[0].Content, "not listed yet") || time.Since(began) != coldWait {
			t.Fatalf("after %s: %+v", time.Since(began), p.changes)
		}
		p.until("it has timed out", func() bool { return p.box().state == failed })
		p.stop()
		tried := requests.Load()
		if p.start().stop(); p.taken() != "" || requests.Load() != tried {
			t.Error("the next start tried it again")
		}
		p.hostSays = "connected"
		p.start().pool.noticeHostsSuccess(t.Context())
		if p.start().taken() != "box" {
			t.Error("it is not tried again although the host could connect")
		}
	})
}
