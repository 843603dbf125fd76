package main

import (
	"testing"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
)

func TestATaskEndsIfItsVMIsDestroyedWhileItWaits(t *testing.T) {
	f := setUp(t)
	vm, ctx := f.clone("doomed"), f.vcenter.Context()
	waiting, destroyed := make(chan struct{}), make(chan struct{})
	task := simulator.CreateTask(ctx.Map.Get(vm.Reference()), "wait", func(*simulator.Task) (types.AnyType, types.BaseMethodFault) {
		sim.WhileUnlocked(ctx, vm.Reference(), func() {
			close(waiting)
			<-destroyed
		})
		return nil, nil
	})
	task.Run(ctx)
	<-waiting
	f.finish(vm.Destroy(f.ctx))
	close(destroyed)

	task.Wait()
	f.expect(task.Info.State == types.TaskInfoStateSuccess, "the task to end", task.Info)
}
