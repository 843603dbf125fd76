//! A VM that is halted on a question. Nothing can be done to it until that is answered.

use mooring_proto::v1::{ErrorReason, Problem};
use mooring_vsphere::VmQuestion;

use super::{Halt, Job, tasks::EFFECT_TIMEOUT};
use crate::{
    connection::LiveSession,
    inventory::{Inventory, Vm, render_question},
    problem::from_fault,
};

pub(super) fn pending(vm: &Vm) -> Option<Problem> {
    let question = render_question(vm.question.as_deref()?);
    let message = format!("the VM is halted on the question {question}");
    Some(Problem::new(ErrorReason::QuestionPending, message).with("object", &*vm.id))
}

/// Cancels the VM's question, if it has one. That loses no more than cutting its power does.
pub(super) async fn give_up(job: &Job) -> Result<(), Halt> {
    match job.idle_vm().await {
        Err(problem) if problem.reason() == ErrorReason::QuestionPending => {}
        other => return Ok(other.map(drop)?),
    }
    let asked = |now: &Inventory| now.vm(&job.operation.subject.reference)?.question.clone();
    let Some(question) = asked(&job.connection.state().inventory) else { return Ok(()) };
    cancel(job, &job.live_session().await?, &question).await?;
    let is_answered =
        |now: &Inventory| asked(now).is_none_or(|now| now.id != question.id).then_some(());
    job.cancellable(job.until(EFFECT_TIMEOUT, is_answered)).await?;
    Ok(())
}

pub(super) async fn cancel(
    job: &Job,
    live: &LiveSession,
    question: &VmQuestion,
) -> Result<(), Halt> {
    let why = match question.cancel_choice() {
        None => "none of its answers is to cancel".to_owned(),
        Some(choice) => {
            match job.send(live, live.session.answer(&job.vm(), &question.id, choice)).await {
                Err(Halt::Fault(fault)) => from_fault(&fault).message,
                result => return result,
            }
        }
    };
    let message = format!(
        "the VM is halted on a question, and {why}. Answer it in vCenter: {}",
        render_question(question)
    );
    Err(Problem::new(ErrorReason::QuestionPending, message).with("object", job.vm().id).into())
}
