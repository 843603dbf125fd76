package main

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/proxy"
)

func TestPasswordsAreChecked(t *testing.T) {
	f := setUp(t)
	f.vcenter.SetPassword("cluster", "new")
	_, err := f.logIn("cluster-password")
	f.expect(fault.Is(err, &types.InvalidLogin{}), "InvalidLogin", err)
	must(f.logIn("new"))
}

func TestTheProxyReportsABreachOfTheSchemaAndNoOtherRequest(t *testing.T) {
	f := setUp(t)
	f.clone("a")
	f.expect(len(f.proxy.Violations()) == 0, "govmomi's requests to pass", f.proxy.Violations())
	body := `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Login xmlns="urn:vim25">` +
		`<_this type="SessionManager">SessionManager</_this><password>p</password><userName>u</userName></Login></Body></Envelope>`
	must(f.client.Client.Client.Client.Post(f.client.URL().String(), "text/xml", strings.NewReader(body))).Body.Close()
	f.expect(len(f.proxy.Violations()) == 1, "one violation", f.proxy.Violations())
}

func TestOnlyALostReplyHasItsEffect(t *testing.T) {
	f := setUp(t)
	for _, kind := range []proxy.Kind{proxy.Unavailable, proxy.Reset, proxy.DropRequest, proxy.LoseReply} {
		f.inject(proxy.Fault{Kind: kind, Method: "*_Task", Count: 1})
		_, err := f.startClone(string(kind))
		f.expect(err != nil, "an error", kind)
	}
	// Clones of one template run in order, so this one ends after any of those.
	f.clone("unharmed")
	vms := f.vcenter.VMs()
	f.expect(len(vms) == 2 && vms[0].Name == "lose-reply", "two VMs", vms)
}

func TestAFaultStrikesTheChosenCalls(t *testing.T) {
	f := setUp(t)
	f.inject(proxy.Fault{Kind: proxy.SOAPFault, Method: "CurrentTime", Nth: 2, Count: 2, Name: "NoPermission", Privilege: "System.Read"})
	var refused []bool
	for range 4 {
		_, err := methods.GetCurrentTime(f.ctx, f.client)
		var denial *types.NoPermission
		_, denied := fault.As(err, &denial)
		refused = append(refused, denied && denial.PrivilegeId == "System.Read")
	}
	f.expect(slices.Equal(refused, []bool{false, true, true, false}), "the second and third to be refused", refused)
}

func TestAHungOrDelayedCallWaits(t *testing.T) {
	f := setUp(t)
	for _, kind := range []proxy.Kind{proxy.Hang, proxy.Delay} {
		f.inject(proxy.Fault{Kind: kind})
		ended := make(chan error, 1)
		go func() {
			_, err := methods.GetCurrentTime(f.ctx, f.client)
			ended <- err
		}()
		f.eventually("the call to arrive", func() bool { return f.proxy.Faults()[0].Hits == 1 })
		time.Sleep(100 * time.Millisecond)
		f.expect(len(ended) == 0, "no answer yet", kind)
		f.clear()
		err := <-ended
		f.expect((err == nil) == (kind == proxy.Delay), "only the delayed call to be served", kind, err)
	}
}

func TestAHeldReplyComesAfterItsEffect(t *testing.T) {
	f := setUp(t)
	f.inject(proxy.Fault{Kind: proxy.HoldReply})
	ended := make(chan error, 1)
	go func() {
		_, err := f.startClone("a")
		ended <- err
	}()
	f.eventually("the VM", func() bool { return len(f.vcenter.VMs()) == 1 })
	f.expect(len(ended) == 0, "no answer yet")
	f.clear()
	succeed(<-ended)
}

func TestATaskCanFail(t *testing.T) {
	f := setUp(t)
	f.inject(proxy.Fault{Kind: proxy.TaskFault, Name: "NoDiskSpace"})
	info, err := must(f.startClone("a")).WaitForResult(f.ctx)
	f.expect(fault.Is(err, &types.NoDiskSpace{}) && len(f.vcenter.VMs()) == 0, "NoDiskSpace and no VM", err)
	f.expect(info.Reason.(*types.TaskReasonUser).UserName == "cluster", "the task to name its user", info.Reason)
}

func TestASlowCloneHoldsUpNothingElse(t *testing.T) {
	f := setUp(t)
	f.inject(proxy.Fault{Kind: proxy.SlowClone, Count: 1})
	slow := must(f.startClone("slow"))
	f.clone("quick")
	f.expect(len(f.vcenter.VMs()) == 1, "only the quick VM", f.vcenter.VMs())
	f.clear()
	f.finish(slow, nil)
}

func TestARestartRefusesConnectionsAndEndsSessions(t *testing.T) {
	f := setUp(t)
	f.inject(proxy.Fault{Kind: proxy.Restart})
	_, err := f.logIn("cluster-password")
	f.expect(errors.Is(err, syscall.ECONNREFUSED), "a refusal", err)
	f.clear()
	f.client.CloseIdleConnections()
	_, err = methods.GetCurrentTime(f.ctx, f.client)
	f.expect(fault.Is(err, &types.NotAuthenticated{}), "a dead session", err)
}

func TestVCenterCanChangeItsIdentityAndCertificate(t *testing.T) {
	f := setUp(t)
	f.inject(proxy.Fault{Kind: proxy.InstanceUUID, UUID: "other"})
	about := must(f.logIn("cluster-password")).ServiceContent.About
	f.expect(about.InstanceUuid == "other", "another instance UUID", about)

	before := f.authority.trust()
	succeed(f.authority.renew())
	connection := must(tls.Dial("tcp", f.proxy.Address(), &tls.Config{InsecureSkipVerify: true}))
	defer connection.Close()
	served := soap.ThumbprintSHA1(connection.ConnectionState().PeerCertificates[0])
	f.expect(served != before.SHA1 && served == f.authority.trust().SHA1, "the new certificate", served)
}

func TestAHiddenVMVanishesAndComesBack(t *testing.T) {
	f := setUp(t)
	vm := f.clone("a")
	await := f.watch(f.client)
	await(vm, types.ObjectUpdateKindEnter)
	found := func() bool {
		return must(object.NewSearchIndex(f.client.Client).FindByUuid(f.ctx, nil, f.vcenter.VMs()[0].BIOSUUID, true, nil)) != nil
	}

	f.inject(proxy.Fault{Kind: proxy.Hide, VM: "a", From: []string{"searches"}})
	f.expect(!found() && must(vm.ObjectName(f.ctx)) == "a", "only searches to miss it")

	f.inject(proxy.Fault{Kind: proxy.Hide, VM: "a"})
	await(vm, types.ObjectUpdateKindLeave)
	_, err := vm.ObjectName(f.ctx)
	f.expect(fault.Is(err, &types.ManagedObjectNotFound{}), "its reference to be unknown", err)
	f.expect(len(must(f.folder.Children(f.ctx))) == 0, "an empty folder")

	f.clear()
	await(vm, types.ObjectUpdateKindEnter)
	f.expect(found(), "a search to find it again")
}
