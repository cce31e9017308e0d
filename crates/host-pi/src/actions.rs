//! The app's actions in the shim's terms.

use om_engine::{Answer, Body, Job, JobModel, Notice};

use crate::driver::Driver;
use crate::protocol::{Action, CompactionAnswer, ModelRef, Reply};
use crate::transport::encode;

/// The first kept entry of a compaction that keeps no message. The hosts keep nothing if no entry has the id.
const KEEP_NOTHING: &str = "none";
/// How long an `ask` may take: as long as a worker's request.
const ASK_TIMEOUT_MS: u32 = 300_000;
/// How long a closing session waits for the answer to an `ask`. oh-my-pi allows a handler two seconds.
const CLOSING_GRACE_MS: u32 = 1_500;

/// Translates `actions` into `reply`, the engine's before the app's. The driver has the first chance at each
/// of the engine's. Returns the job that the reply tells the shim to run, if any.
pub(crate) fn carry_out(
    actions: Vec<om_app::Action>,
    driver: &mut dyn Driver,
    at_boundary: bool,
    reply: &mut Reply,
) -> Option<Job> {
    let mut of_engine = Vec::new();
    let mut of_app = Vec::new();
    for action in actions {
        match action {
            om_app::Action::Engine(action) => of_engine.extend(driver.carry_out(action, at_boundary, reply)),
            om_app::Action::Ask(model, request) => of_app.push(Action::Ask {
                model: model_ref(&model),
                request: encode(&request),
                timeout_ms: ASK_TIMEOUT_MS,
                closing_grace_ms: CLOSING_GRACE_MS,
            }),
            om_app::Action::Notify(notice) => of_app.push(notify(notice, /* is_answer */ false)),
            om_app::Action::Show(notice) => of_app.push(notify(notice, /* is_answer */ true)),
            om_app::Action::Status(text) => of_app.push(Action::Status { text }),
            om_app::Action::Copy(text) => of_app.push(Action::Copy { text }),
            om_app::Action::OpenDashboard => of_app.push(Action::Dashboard),
            om_app::Action::Resync => of_app.push(Action::Resync),
        }
    }
    let mut job = None;
    for action in of_engine {
        match action {
            om_engine::Action::Append(entry) => reply.actions.push(Action::Append { entry }),
            om_engine::Action::Spend(spend, model) => {
                reply.actions.push(Action::Spend { entry: Body::Spend(spend), model: model_ref(&model) });
            }
            om_engine::Action::StartCompaction => reply.actions.push(Action::Compact),
            om_engine::Action::Answer(answer) => reply.compaction = Some(compaction_answer(answer)),
            om_engine::Action::CancelCompaction => reply.compaction = Some(CompactionAnswer::Cancel),
            om_engine::Action::RunJob(due) => {
                let model = due.model();
                reply
                    .actions
                    .push(Action::RunJob { model: model_ref(model), thinking: model.thinking.clone() });
                job = Some(*due);
            }
            // The remaining actions are specific to one host, whose driver has carried them out above.
            _ => {}
        }
    }
    reply.actions.extend(of_app);
    job
}

fn notify(Notice { level, text }: Notice, is_answer: bool) -> Action {
    Action::Notify { level, text, is_answer }
}

fn model_ref(model: &JobModel) -> ModelRef {
    ModelRef { provider: model.provider.clone(), id: model.id.clone() }
}

fn compaction_answer(answer: Answer) -> CompactionAnswer {
    match answer {
        Answer::Theirs(anchors) => CompactionAnswer::Theirs { anchors },
        Answer::Ours(mut compaction) => {
            compaction.first_kept.get_or_insert_with(|| KEEP_NOTHING.into());
            CompactionAnswer::Ours { compaction: Body::Compaction(compaction) }
        }
    }
}
