package client

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const reopenPause = time.Second

// connectRemote tries Streamable HTTP, then the older SSE.
func connectRemote(target Target, token func() string, connect func(mcp.Transport) error) error {
	address, err := url.Parse(target.URL)
	if err != nil || address.Host == "" {
		return errors.New("its url is not a valid one")
	}
	base := &sender{host: address.Host, headers: target.Headers, token: token}
	err = connect(&mcp.StreamableClientTransport{Endpoint: target.URL, HTTPClient: &http.Client{Transport: listener{base}}, MaxEventSize: maxMessage})
	if err == nil || errors.Is(err, ErrUnauthorized) || errors.Is(err, errTimeout) {
		return err
	}
	older := connect(&mcp.SSEClientTransport{Endpoint: target.URL, HTTPClient: &http.Client{Transport: base}, MaxEventSize: maxMessage})
	if older == nil || errors.Is(older, ErrUnauthorized) {
		return older
	}
	return err
}

// sender adds the user's headers to a request, and notes how it failed.
type sender struct {
	host    string
	headers map[string]string
	token   func() string
}

func (s *sender) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if request.URL.Host != s.host { // an SSE server names where to post
		return nil, errors.New("the server pointed to another host, which is not given its credentials")
	}
	request = request.Clone(ctx)
	if token := s.token(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for name, value := range s.headers {
		if !strings.EqualFold(name, "Accept") && !strings.EqualFold(name, "Content-Type") { // the protocol's own
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if request.Header.Get("Last-Event-ID") != "" { // it resumes a request that did arrive
		return response, err
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" && ctx.Err() == nil {
		noteFate(ctx, fmt.Errorf("%w: %w", ErrUnsent, failure))
	} else if err == nil {
		switch response.StatusCode {
		case http.StatusUnauthorized:
			noteFate(ctx, ErrUnauthorized)
		case http.StatusNotFound: // how a server says that it has forgotten the session
			noteFate(ctx, fmt.Errorf("%w (HTTP 404)", ErrUnsent))
		case http.StatusBadRequest: // how many say it instead, but not only that
			noteFate(ctx, ErrBroken)
		}
	}
	return response, err
}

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
		ctx := withoutFate(request.Context())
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
