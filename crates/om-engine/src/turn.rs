//! What happens after each reply and its tool results.

use om_compact::is_false_report;
use om_session::{Body, Content, EntryId, Item, Message, Pos, Role, Timestamp};
use pcn_shaping::{Arrival, Mark, RECOVERY_NOTICE, Shaped, repair};

use crate::engine::Derived;
use crate::{Engine, HostRule, Notice};

/// The kind of the hidden message that follows a repaired reply.
const RECOVERY: &str = "om.recovery";

impl Engine {
    /// The entries to append now that the latest reply and its results are stored: repairs, shaped
    /// results, and a compaction if one is due. `edited` names the messages that someone else is
    /// editing at this same moment.
    pub fn turn_end(&mut self, edited: &[EntryId], now: Timestamp) -> Vec<Body> {
        let branch = self.branch();
        let Some(reply) = branch.replies().last().and_then(|&pos| branch.shown(pos)) else {
            return Vec::new();
        };
        if self.misleads_host(reply) {
            return Vec::new();
        }
        let untouched = |pos: Pos| branch.edit_of(pos).is_none() && !edited.contains(&branch.entry(pos).id);
        let mut entries = Vec::new();
        if let Some(repaired) = self.repair(reply.content).filter(|_| untouched(reply.pos)) {
            entries.extend([repaired.into_edit(reply.id.clone()), Self::recovery_notice()]);
        }
        // No request follows a final reply, so a compaction waits for the next prompt, if one ever comes.
        if reply.content.calls().next().is_none() {
            return entries;
        }
        let mut news = Vec::new();
        for result in branch.sources(reply.pos..branch.len()).filter(|result| untouched(result.pos)) {
            let Some(outcome) = result.outcome() else { continue };
            let arrival = Arrival { call: branch.call_of(result.pos), outcome, content: result.content };
            let Some(shaped) = self.shape_at(arrival, result.pos) else { continue };
            news.extend(news_of_shaping(&outcome.tool, &shaped));
            entries.push(shaped.into_edit(result.id.clone()));
        }
        // A host shows only the last of several notices in a row, so these are joined into one.
        self.notices.extend((!news.is_empty()).then(|| Notice::info(news.join("\n"))));
        entries.extend(self.purges_due_now());
        self.compact_at_boundary(&mut entries, None, edited, now);
        // A new summary has all the memory, and another's edit may take back what the memory rests on.
        if edited.is_empty() && !entries.iter().any(|entry| matches!(entry, Body::Compaction(_))) {
            entries.extend(self.late_memory());
        }
        // Purges and excerpts must not undo someone else's edit either.
        entries.retain(|entry| !matches!(entry, Body::Edit(edit) if edited.contains(&edit.target)));
        entries
    }

    /// Whether the usage of `reply` is false, and puts the request past the host's limit. Pi believes such a
    /// report, and leaves the next reply no room unless it compacts first. It skips its check for that
    /// compaction after any edit, so we edit nothing in such a turn.
    fn misleads_host(&self, reply: Item) -> bool {
        let limit = HostRule::new(&self.host, self.window()).limit;
        let reported = reply.reply().map(|reply| reply.usage.prompt());
        limit.is_some() && reported > limit && is_false_report(self.branch(), reply.pos)
    }

    /// Whether [`turn_end`](Self::turn_end) may have anything to append once `message` is stored.
    /// Listening for a turn's end costs some hosts time, or disturbs their cache warming.
    pub(crate) fn needs_turn_end(&mut self, message: &Message, now: Timestamp) -> bool {
        match &message.role {
            Role::Assistant(reply) => !reply.stop.is_failure() && self.repair(&message.content).is_some(),
            Role::ToolResult(outcome) => {
                let branch = self.branch();
                let reply = branch.replies().last().and_then(|&pos| branch.source(pos));
                let call =
                    reply.and_then(|reply| reply.content.calls().find(|call| call.id == outcome.call_id));
                self.shape(Arrival { call, outcome, content: &message.content }).is_some()
                    || !self.purges_due_now().is_empty()
                    || !self.untold_observations().is_empty()
                    || self.due_after(message, now)
            }
            _ => false,
        }
    }

    /// Shapes a result that is not stored yet, for a host that stores what it is given.
    pub(crate) fn shape(&self, arrival: Arrival) -> Option<Shaped> {
        self.shape_at(arrival, self.branch().len())
    }

    /// The shaped form of the result at `pos`. `None` if it stays as it is, or shaping is off.
    fn shape_at(&self, arrival: Arrival, pos: Pos) -> Option<Shaped> {
        if self.host.shaping { self.derived.shaper.shape(self.branch(), arrival, pos) } else { None }
    }

    /// The degeneration guard's repair of a reply, if it needs one.
    pub fn repair(&self, reply: &Content) -> Option<Shaped> {
        let compact = &self.settings.compact;
        if compact.degeneration_guard { repair(reply, compact.degeneration_min_run) } else { None }
    }

    /// The hidden message that tells the model that its reply was repaired.
    pub fn recovery_notice() -> Body {
        hidden(RECOVERY, RECOVERY_NOTICE)
    }

    /// The purges to make at this turn's end. They break the prompt cache, so they wait for a compaction
    /// unless the settings ask for them at once.
    fn purges_due_now(&self) -> Vec<Body> {
        if self.derived.shaper.purges_at_once() {
            self.purges(self.branch().view_start())
        } else {
            Vec::new()
        }
    }

    /// The edits that purge old errors of tools from the position `from` on.
    pub(crate) fn purges(&self, from: Pos) -> Vec<Body> {
        let Derived { shaper, branch, .. } = &self.derived;
        if self.host.shaping { shaper.purge_errors(branch, from) } else { Vec::new() }
    }
}

/// The text that tells the person that the model sees less of a result than the tool gave; `None` if nothing
/// was lost. They could not tell otherwise: Pi's screen shows the original, and oh-my-pi's collapses the
/// lines that mark an omission.
pub(crate) fn news_of_shaping(tool: &str, shaped: &Shaped) -> Option<String> {
    const TOOL_BYTES: usize = 40;
    let Mark { handle, credits } = &shaped.mark;
    let handle = handle.as_ref().filter(|_| !credits.is_lossless())?;
    Some(format!(
        "Throughline shortened {}'s result for the model by {} tokens. Original: /om:recall {handle}",
        om_text::one_line(tool, TOOL_BYTES),
        credits.total()
    ))
}

/// A message that the model is sent and the person is not shown.
pub(crate) fn hidden(kind: &str, text: &str) -> Body {
    Body::Message(Message { role: Role::Injected { kind: kind.into() }, content: text.into() })
}
