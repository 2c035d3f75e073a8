package vcenter

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
)

// RESTLogin and RESTLogout are the names under which the start and end of a REST session are recorded.
const (
	RESTLogin  = "REST login"
	RESTLogout = "REST logout"
)

// serveHTTP adds the faults of the network to the simulator.
func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	if action := r.Header.Get("SOAPAction"); r.URL.Path == vim25.Path && !strings.HasPrefix(action, "urn:vim25/") {
		http.Error(w, "no API version in SOAPAction "+action, http.StatusBadRequest)
		return
	}

	var (
		hang          chan struct{}
		lose, expired bool
	)
	s.locked(func() {
		calls := func(method string) bool { return method != "" && bytes.Contains(body, []byte("<"+method+" ")) }
		hang = s.faults.hang
		if next := s.faults.holdNext; calls(next.method) {
			close(next.reached)
			hang, s.faults.holdNext = next.released, heldCall{}
		}
		if calls(s.faults.loseReply) {
			lose, s.faults.loseReply = true, ""
		}
		switch session := strings.HasSuffix(r.URL.Path, "/session"); {
		case session && r.Method == http.MethodDelete:
			s.calls = append(s.calls, Call{Method: RESTLogout})
		case session && r.URL.RawQuery == "":
			s.calls, s.faults.restExpired = append(s.calls, Call{Method: RESTLogin}), false
		default:
			expired = s.faults.restExpired && strings.HasPrefix(r.URL.Path, "/rest/")
		}
	})
	if hang != nil {
		select {
		case <-hang:
		case <-r.Context().Done():
			return
		}
	}
	switch {
	case expired:
		w.WriteHeader(http.StatusUnauthorized)
	case s.describeLibraryTemplate(w, r):
	case lose:
		s.model.Service.ServeMux.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	default:
		s.model.Service.ServeMux.ServeHTTP(w, r)
	}
}

// Hang leaves every request unanswered until resume is called.
func (s *Server) Hang() (resume func()) { return s.hold(&s.faults.hang) }

type heldCall struct {
	method            string
	reached, released chan struct{}
}

// HoldNext keeps the next call of a method from vCenter until release is called. reached is closed when the call arrives.
func (s *Server) HoldNext(method string) (reached <-chan struct{}, release func()) {
	call := heldCall{method, make(chan struct{}), make(chan struct{})}
	s.locked(func() { s.faults.holdNext = call })
	return call.reached, func() { close(call.released) }
}

// LoseReply carries out the next call of a method, and cuts the connection in place of the answer.
func (s *Server) LoseReply(method string) { s.locked(func() { s.faults.loseReply = method }) }

// Sessions returns the keys of the operator's SOAP sessions.
func (s *Server) Sessions(ctx context.Context) ([]string, error) {
	var manager mo.SessionManager
	if err := property.DefaultCollector(s.Admin).RetrieveOne(ctx, *s.Admin.ServiceContent.SessionManager, []string{"sessionList"}, &manager); err != nil {
		return nil, err
	}
	var keys []string
	for _, found := range manager.SessionList {
		if found.UserName == Username {
			keys = append(keys, found.Key)
		}
	}
	return keys, nil
}

// ExpireSessions ends the operator's sessions without telling it.
func (s *Server) ExpireSessions(ctx context.Context) error {
	keys, err := s.Sessions(ctx)
	if err != nil {
		return err
	}
	s.locked(func() { s.faults.restExpired = true })
	return session.NewManager(s.Admin).TerminateSession(ctx, keys)
}

// Restart ends the operator's sessions and cuts its connections.
func (s *Server) Restart(ctx context.Context) error {
	defer s.front.CloseClientConnections()
	return s.ExpireSessions(ctx)
}
