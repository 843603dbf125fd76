// Command apiproxy stands in front of a Kubernetes API server. It can cut
// clients off, list their writes, and stop answering after a given write.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"flag"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
)

var (
	listen   = flag.String("listen", "", "where to serve the API, as host:port")
	control  = flag.String("control", "", "where to serve the control interface, as host:port")
	upstream = flag.String("upstream", "", "the API server, as host:port")
	caFile   = flag.String("ca", "", "the issuer of the API server's certificate")
	certFile = flag.String("cert", "", "the certificate to serve")
	keyFile  = flag.String("key", "", "its key")
)

func main() {
	flag.Parse()
	ca, err := os.ReadFile(*caFile)
	if err != nil {
		log.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: *upstream})
	forward.Transport = &http.Transport{
		TLSClientConfig:    &tls.Config{RootCAs: roots},
		ForceAttemptHTTP2:  true,
		DisableCompression: true,
	}
	// A request that cannot be passed on gets no answer, rather than a 502 that no API server sent.
	forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	gate := newGate(forward)
	go func() { log.Fatal(http.ListenAndServe(*control, gate.controls())) }()
	log.Fatal(http.ListenAndServeTLS(*listen, *certFile, *keyFile, gate))
}
