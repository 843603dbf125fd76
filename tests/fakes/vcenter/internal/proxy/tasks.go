package proxy

import (
	"strings"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
)

// taskMethods maps the simulator's names for tasks to the calls that start them.
var taskMethods = map[string]string{
	"clonevm":    "CloneVM_Task",
	"reconfigvm": "ReconfigVM_Task",
	"poweron":    "PowerOnVM_Task",
	"poweroff":   "PowerOffVM_Task",
	"reset":      "ResetVM_Task",
	"upgradevm":  "UpgradeVM_Task",
	"destroy":    "Destroy_Task",
}

// onTaskStart runs just before a task's work does. It names who started the
// task, as vCenter would, and applies the faults that act on tasks.
func (p *Proxy) onTaskStart(ctx *simulator.Context, object types.ManagedObjectReference, changes []types.PropertyChange) {
	if len(changes) == 0 || changes[0].Name != "info.startTime" || ctx.Session == nil {
		return
	}
	task, isTask := ctx.Map.Get(object).(*simulator.Task)
	if !isTask {
		return
	}
	user := ctx.Session.UserName
	ctx.Update(task, []types.PropertyChange{{Name: "info.reason", Val: &types.TaskReasonUser{UserName: user}}})

	method, known := taskMethods[strings.ToLower(task.Info.Name)]
	if !known {
		return
	}
	if user == sim.Admin {
		slowDown(ctx, task, p.faults.strike(method, SlowTask))
		return
	}
	entity := *task.Info.Entity
	if fault := p.faults.strike(method, TaskFault); fault.Kind != "" {
		task.Execute = func(*simulator.Task) (types.AnyType, types.BaseMethodFault) {
			return nil, fault.methodFault(entity)
		}
	}
	if method == "CloneVM_Task" {
		slowDown(ctx, task, p.faults.strike(method, SlowClone))
	}
	if method == "PowerOnVM_Task" && p.faults.strike(method, Question).Kind != "" {
		p.askFirst(ctx, task)
	}
	if p.vcenter.Strict {
		takeTime(ctx, task, method == "CloneVM_Task")
	}
}

func (p *Proxy) askFirst(ctx *simulator.Context, task *simulator.Task) {
	entity, work := *task.Info.Entity, task.Execute
	task.Execute = func(task *simulator.Task) (types.AnyType, types.BaseMethodFault) {
		goesOn := false
		sim.WhileUnlocked(ctx, entity, func() { goesOn = p.vcenter.Ask(entity) })
		if !goesOn {
			return nil, &types.RequestCanceled{}
		}
		return work(task)
	}
}

// takeTime has a task run for a moment before its work. A clone's VM then shows before its task ends.
func takeTime(ctx *simulator.Context, task *simulator.Task, isClone bool) {
	entity, work := *task.Info.Entity, task.Execute
	pause := func() { sim.WhileUnlocked(ctx, entity, func() { time.Sleep(sim.TaskTime) }) }
	task.Execute = func(task *simulator.Task) (types.AnyType, types.BaseMethodFault) {
		pause()
		if ctx.Map.Get(entity) == nil {
			return nil, &types.ManagedObjectNotFound{Obj: entity}
		}
		if isClone {
			defer pause()
		}
		return work(task)
	}
}

// slowDown makes a task wait before its work, if a fault has struck it.
func slowDown(ctx *simulator.Context, task *simulator.Task, fault Fault) {
	if fault.Kind == "" {
		return
	}
	entity, work := *task.Info.Entity, task.Execute
	task.Execute = func(task *simulator.Task) (types.AnyType, types.BaseMethodFault) {
		sim.WhileUnlocked(ctx, entity, fault.wait)
		return work(task)
	}
}
