package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/vim25/soap"
)

// trust is every way in which a client can be told to trust the proxy.
type trust struct {
	SHA1   string `json:"sha1"`
	SHA256 string `json:"sha256"`
	CA     string `json:"ca"`
}

// authority signs the proxy's certificate, and can renew it.
type authority struct {
	root    *tls.Certificate
	current atomic.Pointer[tls.Certificate]
}

func newAuthority() (*authority, error) {
	root, err := sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "lab vCenter CA"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	a := &authority{root: root}
	return a, a.renew()
}

func (a *authority) renew() error {
	leaf, err := sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "lab vCenter"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, a.root)
	if err == nil {
		a.current.Store(leaf)
	}
	return err
}

func (a *authority) trust() trust {
	leaf := a.current.Load().Leaf
	return trust{
		SHA1:   soap.ThumbprintSHA1(leaf),
		SHA256: soap.ThumbprintSHA256(leaf),
		CA:     string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Leaf.Raw})),
	}
}

func (a *authority) serving() *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return a.current.Load(), nil
	}}
}

// sign makes a certificate with a new key. With no issuer it signs itself.
func sign(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
