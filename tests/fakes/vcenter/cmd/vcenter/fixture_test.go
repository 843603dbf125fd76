package main

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/proxy"
	"mooring.test/vcenter/internal/sim"
)

// fixture is the whole program, with govmomi as its client through the proxy.
type fixture struct {
	*testing.T
	*control
	ctx      context.Context
	client   *govmomi.Client
	template *object.VirtualMachine
	folder   *object.Folder
	pool     types.ManagedObjectReference
}

func setUp(t *testing.T) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, control: must(assemble(ctx))}
	t.Cleanup(func() {
		f.inject(proxy.Fault{Kind: proxy.Refuse})
		f.vcenter.Close()
		f.vcenter.RemoveFiles()
	})
	f.client = must(f.logIn("cluster-password"))
	finder := find.NewFinder(f.client.Client)
	f.template = must(finder.VirtualMachine(ctx, "/DC0/vm/"+sim.Template))
	f.folder = must(finder.Folder(ctx, "/DC0/vm/kubernetes"))
	f.pool = must(finder.ResourcePool(ctx, "/DC0/host/DC0_C0/Resources")).Reference()
	return f
}

func (f *fixture) logIn(password string) (*govmomi.Client, error) {
	address := &url.URL{Scheme: "https", Host: f.proxy.Address(), Path: "/sdk", User: url.UserPassword("cluster", password)}
	return govmomi.NewClient(f.ctx, address, true)
}

func (f *fixture) inject(fault proxy.Fault) { must(f.proxy.Add(f.ctx, fault)) }

func (f *fixture) clear() { succeed(f.proxy.Clear(0)) }

func (f *fixture) startClone(name string) (*object.Task, error) {
	return f.template.Clone(f.ctx, f.folder, name, types.VirtualMachineCloneSpec{
		Location: types.VirtualMachineRelocateSpec{Pool: &f.pool},
	})
}

func (f *fixture) clone(name string) *object.VirtualMachine {
	info := must(must(f.startClone(name)).WaitForResult(f.ctx))
	return object.NewVirtualMachine(f.client.Client, info.Result.(types.ManagedObjectReference))
}

func (f *fixture) finish(task *object.Task, err error) { succeed(must(task, err).Wait(f.ctx)) }

func (f *fixture) expect(holds bool, claim string, seen ...any) {
	f.Helper()
	if !holds {
		f.Fatalf("expected %s; saw %+v", claim, seen)
	}
}

func (f *fixture) eventually(claim string, holds func() bool) {
	f.Helper()
	for !holds() {
		f.expect(f.ctx.Err() == nil, claim, f.vcenter.VMs(), f.guests.Reports())
		time.Sleep(5 * time.Millisecond)
	}
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	succeed(err)
	return value
}
