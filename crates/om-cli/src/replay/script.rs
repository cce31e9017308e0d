//! A recorded session as the steps to play: its original messages, on a clock that never goes back.

use om_compact::Meter;
use om_engine::{Block, Body, Branch, Entry, EntryId, Message, Role, Timestamp, Tokens};
use om_ledger::{Ledger, RETRACTED, Retracted};
use om_session::tools::FileChange;
use om_session::{Json, ToolCall};
use om_text::gist;
use om_tokens::Calibration;
use serde_json::json;

/// For a session that recorded no usage: about Pi's own system prompt and tools.
const SYSTEM_PROMPT: Tokens = Tokens(2_000);
const TITLE_BYTES: usize = 200;

pub struct Script {
    recording: Branch,
    /// Converts our token counts to the recorded provider's.
    pub calibration: Calibration,
    /// The system prompt and tools: what the first request held beside its messages.
    pub system: Tokens,
}

/// One message that the model was sent, or sent back.
pub struct Step<'a> {
    pub id: &'a EntryId,
    /// When it was stored.
    pub at: Timestamp,
    /// For a reply: when its request went out.
    pub sent_at: Timestamp,
    pub message: &'a Message,
    /// For a reply: what its calls changed, or tried to.
    pub changes: Vec<&'a FileChange>,
}

impl Script {
    pub fn new(entries: Vec<Entry>, cwd: &str) -> Self {
        let mut recording = without_retracted(entries.into_iter().collect());
        recording.cwd = cwd.into();
        // The first reply with a usage, and the size of its request.
        let first = recording.replies().iter().find_map(|&pos| {
            let prompt = recording.shown(pos)?.reply()?.usage.prompt();
            (prompt > Tokens::ZERO).then_some((pos, prompt))
        });
        let mut meter = Meter::default();
        // Advancing the meter tokenises all that is in view, which is wasted if there is no usage to
        // calibrate against.
        if first.is_some() {
            meter.advance(&recording);
        }
        let calibration = meter.measure(meter.view()).calibration;
        let system = first.map_or(SYSTEM_PROMPT, |(reply, prompt)| {
            prompt
                - calibration
                    .to_provider((0..reply).map(|pos| recording.shown_tokens_before(pos, reply)).sum())
        });
        Self { recording, calibration, system }
    }

    /// The messages to play, in order. Compactions, edits and records are left out, whoever made them. So is
    /// what never reached the model.
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        let mut clock = Timestamp::MIN;
        let mut reply_failed = false;
        (0..self.recording.len()).filter_map(move |pos| {
            let Entry { id, at, body: Body::Message(message), .. } = self.recording.entry(pos) else {
                return None;
            };
            let before = if clock == Timestamp::MIN { *at } else { clock };
            clock = before.max(*at);
            let mut sent_at = before;
            let mut changes = Vec::new();
            match &message.role {
                Role::Assistant(reply) => {
                    reply_failed = reply.stop.is_failure();
                    sent_at = reply.sent_at.unwrap_or(before).clamp(before, clock);
                    let next_reply = self.recording.replies().get(self.recording.turn_of(pos));
                    let results =
                        self.recording.activities(pos..next_reply.copied().unwrap_or(self.recording.len()));
                    changes.extend(results.flat_map(|(_, activity)| &activity.changes));
                }
                Role::ToolResult(_) if reply_failed => return None,
                // The engine adds its own hidden messages again if it needs them.
                role if role.is_ours() => return None,
                _ => {}
            }
            self.recording.shown(pos).map(|_| Step { id, at: clock, sent_at, message, changes })
        })
    }

    /// The folder that the agent worked in.
    pub fn cwd(&self) -> &str {
        &self.recording.cwd
    }

    /// The start of the first prompt.
    pub fn title(&self) -> String {
        let first = self.recording.sources(0..self.recording.len()).find(|item| *item.role == Role::User);
        first.map(|item| gist(&item.content.text(), TITLE_BYTES)).unwrap_or_default()
    }
}

/// `recording` without the text that the person retracted in it. A replay does not play the records of
/// retractions, so its report would otherwise quote that text.
fn without_retracted(recording: Branch) -> Branch {
    let mut ledger = Ledger::default();
    ledger.advance(&recording);
    if ledger.last_forgetting().is_none() {
        return recording;
    }
    let retracted = Retracted::on(&recording, &ledger);
    let scrubbed = (0..recording.len()).map(|pos| {
        let mut entry = recording.entry(pos).clone();
        if let Body::Message(Message { content, .. }) = &mut entry.body {
            if let Some(scrubbed) = retracted.scrub_content(pos, content) {
                *content = scrubbed;
            }
            if ledger.is_forgotten(entry.id.as_str()) {
                // Its calls stay, without their arguments, since their results follow.
                let bare =
                    |call: &ToolCall| Block::Call(ToolCall::new(&call.id, &call.name, Json::of(&json!({}))));
                content.0 = [Block::text(RETRACTED)].into_iter().chain(content.calls().map(bare)).collect();
            }
        }
        entry
    });
    scrubbed.collect()
}
