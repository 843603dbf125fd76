package sim

import (
	"sync"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

const cancelChoice = "0"

var questionsReference = types.ManagedObjectReference{Type: "Questions", Value: "questions"}

// questions halts VMs until someone answers. The simulator has no AnswerVM.
type questions struct {
	mo.ExtensibleManagedObject // the simulator holds only managed objects
	noLock

	pending sync.Map // from a VM's reference to its *question
}

type question struct {
	id     string
	answer chan string
}

func (q *questions) Reference() types.ManagedObjectReference { return questionsReference }

// Ask halts a VM on whether it was moved or copied. It reports whether the answer was to go on.
func (v *VCenter) Ask(reference types.ManagedObjectReference) bool {
	asked := &question{id: uuid.NewString(), answer: make(chan string, 1)}
	info := &types.VirtualMachineQuestionInfo{Id: asked.id, Text: "This virtual machine might have been moved or copied."}
	for key, label := range []string{"button.uuid.cancel", "button.uuid.movedTheVM", "button.uuid.copiedTheVM"} {
		choice := &types.ElementDescription{Key: string(rune('0' + key)), Description: types.Description{Label: label}}
		info.Choice.ChoiceInfo = append(info.Choice.ChoiceInfo, choice)
	}
	show := func(value types.AnyType) {
		ctx := v.Context()
		ctx.Map.AtomicUpdate(ctx, ctx.Map.Get(reference), []types.PropertyChange{{Name: "runtime.question", Val: value}})
	}
	v.questions.pending.Store(reference, asked)
	show(info)
	defer show(nil)
	return <-asked.answer != cancelChoice
}

func (q *questions) onCall(_ *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	_, isHalted := q.pending.Load(call.This)
	switch call.Name {
	case "AnswerVM":
		call.This = questionsReference
	case "PowerOnVM_Task", "PowerOffVM_Task", "ResetVM_Task", "ReconfigVM_Task", "Destroy_Task":
		if isHalted {
			return &types.InvalidState{}
		}
	}
	return nil
}

// AnswerVM is found by the simulator through reflection.
func (q *questions) AnswerVM(call *types.AnswerVM) soap.HasFault {
	asked, isHalted := q.pending.Load(call.This)
	if !isHalted || asked.(*question).id != call.QuestionId || !q.pending.CompareAndDelete(call.This, asked) {
		return &methods.AnswerVMBody{Fault_: simulator.Fault("", &types.InvalidArgument{InvalidProperty: "questionId"})}
	}
	asked.(*question).answer <- call.AnswerChoice
	return &methods.AnswerVMBody{Res: &types.AnswerVMResponse{}}
}
