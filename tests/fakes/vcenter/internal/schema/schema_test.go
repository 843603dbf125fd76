package schema

import (
	"strings"
	"testing"

	"mooring.test/vcenter/internal/xmltree"
)

const valid = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:xsd="http://www.w3.org/2001/XMLSchema"><s:Body>
<ReconfigVM_Task xmlns="urn:vim25"><_this type="VirtualMachine">vm-1</_this><spec>
<numCPUs>2</numCPUs><memoryMB>0</memoryMB>
<deviceChange xsi:type="VirtualDeviceConfigSpec"><operation>add</operation>
<device xsi:type="VirtualVmxnet3"><key>-1</key><addressType>generated</addressType></device></deviceChange>
<extraConfig xsi:type="OptionValue"><key>a</key><value xsi:type="xsd:string">b</value></extraConfig>
<extraConfig xsi:type="OptionValue"><key>c</key></extraConfig>
</spec></ReconfigVM_Task></s:Body></s:Envelope>`

func check(t *testing.T, request, version string) error {
	t.Helper()
	envelope, err := xmltree.Parse([]byte(request))
	if err != nil {
		t.Fatal(err)
	}
	return Check(envelope, `"urn:vim25/`+version+`"`)
}

func TestAValidRequestPasses(t *testing.T) {
	if err := check(t, valid, "7.0"); err != nil {
		t.Fatal(err)
	}
}

func TestEachMistakeIsCaughtAndNamed(t *testing.T) {
	for _, mistake := range []struct{ name, right, wrong, complaint string }{
		{"wrong order", "<numCPUs>2</numCPUs><memoryMB>0</memoryMB>", "<memoryMB>0</memoryMB><numCPUs>2</numCPUs>", "<numCPUs> belongs before <memoryMB>"},
		{"inherited element last", "<key>-1</key><addressType>generated</addressType>", "<addressType>generated</addressType><key>-1</key>", "device: wrong order"},
		{"unknown element", "numCPUs", "numCpus", "unknown element <numCpus>"},
		{"element of another subtype", "VirtualVmxnet3", "VirtualCdrom", "unknown element <addressType>"},
		{"repeated element", "<numCPUs>2</numCPUs>", "<numCPUs>2</numCPUs><numCPUs>2</numCPUs>", "repeated"},
		{"missing element", "<key>-1</key>", "", "<key> is missing"},
		{"missing type", ` xsi:type="VirtualVmxnet3"`, "", "device: missing xsi:type"},
		{"missing type of a value", ` xsi:type="xsd:string"`, "", "value: missing xsi:type"},
		{"unknown type", "VirtualVmxnet3", "VirtualVmxnet9", "unknown xsi:type"},
		{"unrelated type", "VirtualVmxnet3", "OptionValue", "is not a VirtualDevice"},
		{"undeclared prefix", "xsd:string", "xs:string", "undeclared prefix"},
		{"bad number", ">2<", ">two<", "numCPUs: strconv"},
		{"bad enum", ">add<", ">attach<", `"attach" is not a`},
		{"untyped reference", ` type="VirtualMachine"`, "", "needs a type"},
		{"other namespace", "<spec>", `<spec xmlns="urn:other">`, "not in the namespace"},
		{"unknown method", "ReconfigVM_Task", "Reconfigure_Task", "unknown method"},
		{"too new", "<key>-1</key>", "<key>-1</key><numaNode>0</numaNode>", "needs API 8.0.0.1"},
	} {
		t.Run(mistake.name, func(t *testing.T) {
			err := check(t, strings.ReplaceAll(valid, mistake.right, mistake.wrong), "7.0")
			if err == nil || !strings.Contains(err.Error(), mistake.complaint) {
				t.Fatalf("want %q, got %v", mistake.complaint, err)
			}
		})
	}
}

func TestANewElementPassesUnderItsVersion(t *testing.T) {
	request := strings.Replace(valid, "<key>-1</key>", "<key>-1</key><numaNode>0</numaNode>", 1)
	if err := check(t, request, "8.0.3.0"); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyDeclaredPropertiesMayBeAskedFor(t *testing.T) {
	for path, isDeclared := range map[string]bool{
		"name":                                 true,
		"runtime.dasVmProtection.dasProtected": true,
		`config.extraConfig["a.b"]`:            true,
		"runtime.dasProtection":                false,
		"name.length":                          false,
	} {
		request := `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><RetrieveProperties xmlns="urn:vim25">
<_this type="PropertyCollector">p</_this><specSet><propSet><type>VirtualMachine</type><pathSet>` + path + `</pathSet></propSet>
<objectSet><obj type="VirtualMachine">vm-1</obj></objectSet></specSet></RetrieveProperties></Body></Envelope>`
		if err := check(t, request, "7.0"); (err == nil) != isDeclared {
			t.Errorf("%s: %v", path, err)
		}
	}
}
