package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// retryPauses are the waits before each further try, as in OpenCode 2.
var retryPauses = []time.Duration{250 * time.Millisecond, time.Second}

const (
	// maxRetryAfter is the longest wait that a server may ask for in their place.
	maxRetryAfter = 5 * time.Second
	maxErrorBody  = 2_000
)

// connectRemote tries Streamable HTTP, then the older SSE.
func connectRemote(target Target, token func() string, connect func(mcp.Transport) error) error {
	address, err := url.Parse(target.URL)
	if err != nil || address.Host == "" {
		return errors.New("its url is not a valid one")
	}
	base := &sender{origin: address, headers: target.Headers, token: token}
	streamable := func(endpoint string) error {
		return connect(&mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: &http.Client{Transport: listener{base}}, MaxEventSize: maxMessage})
	}
	if target.PreferredURL != "" {
		if err := streamable(target.PreferredURL); !isWrongAddress(err) {
			return err
		}
	}
	if err = streamable(target.URL); !isWrongAddress(err) {
		return err
	}
	older := connect(&mcp.SSEClientTransport{Endpoint: target.URL, HTTPClient: &http.Client{Transport: base}, MaxEventSize: maxMessage})
	if older == nil || errors.Is(older, ErrUnauthorized) {
		return older
	}
	return err
}

// isWrongAddress reports whether another way of connecting might do better.
func isWrongAddress(err error) bool {
	return err != nil && !errors.Is(err, ErrUnauthorized) && !errors.Is(err, errTimeout) && !errors.Is(err, ErrBusy)
}

// sender adds the user's credentials to a request, repeats it where that is safe,
// and notes how it failed.
type sender struct {
	origin  *url.URL
	headers map[string]string
	token   func() string
}

func (s *sender) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if !s.trusts(request.URL) { // after a redirect, or where an SSE server said to post
		return nil, fmt.Errorf("the server pointed to %s://%s, which is not given its credentials", request.URL.Scheme, request.URL.Host)
	}
	if found := recordOf(ctx); found != nil {
		found.posted.Store(true)
	}
	response, err := sendWithRetries(s.withCredentials(request))
	resumes := request.Header.Get("Last-Event-ID") != "" // a request that did arrive
	if err != nil {
		if failure := dialFailure(err); failure != nil && !resumes && ctx.Err() == nil {
			noteFailure(ctx, fmt.Errorf("%w: %w", ErrUnsent, failure))
		}
		return nil, err
	}
	if response.StatusCode/100 != 4 || resumes {
		response.Body = mendBody(response)
		return response, nil
	}
	failure := failureOf(response)
	noteFailure(ctx, failure)
	if request.Header.Get("Mcp-Session-Id") != "" {
		response.Body.Close()
		return nil, failure // given the response, the SDK would end the other requests too
	}
	return response, nil
}

// trusts keeps credentials with their host, and within TLS if they began there.
func (s *sender) trusts(address *url.URL) bool {
	return strings.EqualFold(address.Host, s.origin.Host) && (address.Scheme == s.origin.Scheme || address.Scheme == "https")
}

func (s *sender) withCredentials(request *http.Request) *http.Request {
	request = request.Clone(request.Context())
	if token := s.token(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for name, value := range s.headers {
		if !strings.EqualFold(name, "Accept") && !strings.EqualFold(name, "Content-Type") { // the protocol's own
			request.Header.Set(name, value)
		}
	}
	return request
}

func sendWithRetries(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for try := 0; ; try++ {
		response, err := http.DefaultTransport.RoundTrip(request)
		if try == len(retryPauses) || !mayRepeat(recordOf(ctx), response, err) {
			return response, err
		}
		pause := retryPauses[try]
		if err == nil {
			response.Body.Close()
			seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
			pause = max(pause, min(time.Duration(seconds)*time.Second, maxRetryAfter))
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
		request = request.Clone(ctx)
		if request.GetBody != nil {
			request.Body, _ = request.GetBody() // it reads from memory
		}
	}
}

// mayRepeat holds for a passing failure, unless a call may have run before it.
func mayRepeat(request *record, response *http.Response, err error) bool {
	switch {
	case request == nil:
		return false
	case err != nil:
		return request.harmless && dialFailure(err) == nil
	case isBusy(response.StatusCode):
		return true
	}
	return request.harmless && response.StatusCode >= 500 && response.StatusCode != http.StatusNotImplemented
}

func isBusy(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

func dialFailure(err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return failure
	}
	return nil
}

// failureOf reads a 4xx response, and leaves its body to be read again.
func failureOf(response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return ErrUnauthorized
	case status == http.StatusNotFound: // how a server says that it has forgotten the session
		return errNotFound
	case isBusy(status):
		return fmt.Errorf("%w (HTTP %d)", ErrBusy, status)
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status says enough
	response.Body.Close()
	response.Body = io.NopCloser(strings.NewReader(string(body)))
	return &Refusal{Message: catalog.OneLine(fmt.Sprintf("HTTP %d: %s", response.StatusCode, body)), status: response.StatusCode}
}

const reopenPause = time.Second

// listener keeps open, in the background, the optional stream on which a server
// sends news. The SDK would wait for it without a limit, and would end the whole
// connection, calls and all, when it fails.
type listener struct{ next http.RoundTripper }

func (l listener) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || request.Header.Get("Last-Event-ID") != "" {
		return l.next.RoundTrip(request)
	}
	body, news := io.Pipe()
	go func() {
		ctx := withoutRecord(request.Context())
		for l.relay(request.WithContext(ctx), news) {
			select {
			case <-ctx.Done():
			case <-time.After(reopenPause):
			}
		}
		<-ctx.Done()
		news.CloseWithError(ctx.Err())
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: body, Request: request}, nil
}

// relay copies one stream, and reports whether to open another. A server that
// ends it at once does not mean to offer it.
func (l listener) relay(request *http.Request, news io.Writer) bool {
	response, err := l.next.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return false
	}
	opened := time.Now()
	_, err = io.Copy(news, response.Body)
	return !errors.Is(err, io.ErrClosedPipe) && time.Since(opened) > reopenPause
}
