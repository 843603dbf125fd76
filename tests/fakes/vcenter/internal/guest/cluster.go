package guest

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// Cluster is a workload cluster that guests can join.
type Cluster struct {
	// Endpoint is the host and port by which user data names the cluster.
	Endpoint string `json:"endpoint"`
	// URL leads to its API server past any partition.
	URL     string `json:"url"`
	CA      string `json:"ca"`
	Token   string `json:"token"`
	Version string `json:"version"`

	client *http.Client
}

type object = map[string]any

func (c *Cluster) connect() error {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(c.CA)) {
		return errors.New("ca holds no certificate")
	}
	c.client = &http.Client{
		Timeout:   30 * time.Second,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true},
	}
	return nil
}

// create succeeds if the object is there already.
func (c *Cluster) create(collection string, body object) error {
	return c.send(http.MethodPost, collection, "application/json", body, http.StatusConflict)
}

// patch succeeds if the object is gone: a guest does not bring back what was deleted.
func (c *Cluster) patch(path string, body object) error {
	return c.send(http.MethodPatch, path, "application/merge-patch+json", body, http.StatusNotFound)
}

func (c *Cluster) send(method, path, contentType string, body object, tolerated ...int) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, c.URL+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("User-Agent", "guest")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 && !slices.Contains(tolerated, response.StatusCode) {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return err
}
