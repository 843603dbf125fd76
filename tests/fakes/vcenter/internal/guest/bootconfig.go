package guest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mooring.test/vcenter/internal/sim"
)

// bootConfig is what a guest learns from guestinfo when it boots.
type bootConfig struct {
	hostname string
	// format is "cloud-config" or "ignition".
	format   string
	userData string
	// nics holds the settings of each NIC, by MAC.
	nics map[string]nicConfig
}

type nicConfig struct {
	Match struct {
		MAC string `yaml:"macaddress"`
	}
	DHCP4     bool
	Addresses []string
}

// readBootConfig fails where a real node would not come up. What was read
// before the failure is still returned. Only the first boot needs user data:
// what it set up is on the disk.
func readBootConfig(vm sim.VM, earlier bootConfig) (config bootConfig, err error) {
	if err := config.readMetadata(vm); err != nil {
		return config, err
	}
	if earlier.format != "" {
		config.format, config.userData = earlier.format, earlier.userData
		return config, nil
	}
	return config, config.readUserData(vm)
}

func (c *bootConfig) readMetadata(vm sim.VM) error {
	text, err := guestinfo(vm, "guestinfo.metadata")
	if err != nil {
		return err
	}
	var metadata struct {
		InstanceID string `yaml:"instance-id"`
		Hostname   string `yaml:"local-hostname"`
		Network    struct{ Ethernets map[string]nicConfig }
	}
	c.nics = map[string]nicConfig{}
	if err := yaml.Unmarshal([]byte(text), &metadata); err != nil {
		return fmt.Errorf("guestinfo.metadata: %w", err)
	}
	if metadata.InstanceID == "" || metadata.Hostname == "" {
		return errors.New("guestinfo.metadata lacks instance-id or local-hostname")
	}
	c.hostname = metadata.Hostname
	for id, nic := range metadata.Network.Ethernets {
		mac := strings.ToLower(nic.Match.MAC)
		if !slices.Contains(vm.MACs, mac) {
			return fmt.Errorf("guestinfo.metadata: %s has the MAC %q, but the NICs have %v", id, mac, vm.MACs)
		}
		for _, address := range nic.Addresses {
			if _, err := netip.ParsePrefix(address); err != nil {
				return fmt.Errorf("guestinfo.metadata: %s: %w", id, err)
			}
		}
		c.nics[mac] = nic
	}
	if len(c.nics) != len(vm.MACs) {
		return fmt.Errorf("guestinfo.metadata configures %d of %d NICs", len(c.nics), len(vm.MACs))
	}
	return nil
}

func (c *bootConfig) readUserData(vm sim.VM) (err error) {
	const ignitionKey = "guestinfo.ignition.config.data"
	if vm.ExtraConfig[ignitionKey] == "" {
		if c.userData, err = guestinfo(vm, "guestinfo.userdata"); err != nil {
			return err
		}
		if !strings.Contains(c.userData, "#cloud-config") {
			return errors.New("guestinfo.userdata is not a cloud-config")
		}
		c.format = "cloud-config"
		return nil
	}
	text, err := guestinfo(vm, ignitionKey)
	if err != nil {
		return err
	}
	var config struct {
		Ignition struct{ Version string }
		Storage  struct {
			Files []struct{ Contents struct{ Source string } }
		}
	}
	if err := json.Unmarshal([]byte(text), &config); err != nil || config.Ignition.Version == "" {
		return errors.New(ignitionKey + " is not an Ignition config")
	}
	c.format = "ignition"
	for _, file := range config.Storage.Files {
		if contents, err := url.PathUnescape(strings.TrimPrefix(file.Contents.Source, "data:,")); err == nil {
			c.userData += contents + "\n"
		}
	}
	return nil
}

func guestinfo(vm sim.VM, key string) (string, error) {
	if vm.ExtraConfig[key] == "" {
		return "", errors.New(key + " is missing")
	}
	if encoding := vm.ExtraConfig[key+".encoding"]; encoding != "base64" {
		return "", fmt.Errorf("%s.encoding is %q, not base64", key, encoding)
	}
	decoded, err := base64.StdEncoding.DecodeString(vm.ExtraConfig[key])
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	return string(decoded), nil
}

var (
	endpointPattern     = regexp.MustCompile(`(?:controlPlaneEndpoint|apiServerEndpoint): (\S+)`)
	tokenPattern        = regexp.MustCompile(`token: ([a-z0-9]{6})\.[a-z0-9]{16}`)
	controlPlanePattern = regexp.MustCompile(`(?m)^\s*(controlPlane:|kind: InitConfiguration)`)
)

// endpoint is the API server that kubeadm would set up or join.
func (c *bootConfig) endpoint() string { return c.capture(endpointPattern) }

// tokenID names the join token. The first control plane machine has none.
func (c *bootConfig) tokenID() string { return c.capture(tokenPattern) }

func (c *bootConfig) controlPlane() bool { return c.capture(controlPlanePattern) != "" }

func (c *bootConfig) capture(pattern *regexp.Regexp) string {
	if match := pattern.FindStringSubmatch(c.userData); match != nil {
		return match[1]
	}
	return ""
}
