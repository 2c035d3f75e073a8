package server

import (
	"crypto/tls"
	"path/filepath"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/cert"
)

// mutualTLS reads dir again for each connection, of which there are few, and so needs no restart after a renewal.
func mutualTLS(dir string, log logr.Logger) (*tls.Config, error) {
	first, err := loadTLS(dir)
	if err != nil {
		return nil, err
	}
	var good atomic.Pointer[tls.Config]
	good.Store(first)
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if config, err := loadTLS(dir); err != nil {
			log.Error(err, "Keeping the last good certificates", "dir", dir)
		} else {
			good.Store(config)
		}
		return good.Load(), nil
	}}, nil
}

func loadTLS(dir string) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err != nil {
		return nil, err
	}
	clients, err := cert.NewPool(filepath.Join(dir, "ca.crt"))
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
		MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"},
	}, nil
}
