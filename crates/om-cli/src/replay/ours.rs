//! The side of a replay that has Throughline: a host in the manner of Pi, around a [`Session`].

use anyhow::Result;
use om_engine::{
    Action, Answer, Body, Branch, Compaction, CompactionNote, CompactionRequest, Content, Event,
    HOST_SUMMARY, HostRule, Message, Piece, PieceKind, Pos, Reason, Reply, Role, Session, StandIn, Starter,
    Stop, Timestamp, Tokens,
};
use om_tokens::Calibration;
use serde_json::json;
use tokio::runtime::Runtime;

use super::provider::Provider;
use super::report::Compacted;
use super::rereads::{Shown, texts_in};
use super::script::{Script, Step};
use super::terms::Terms;

/// For sizing the filler that stands for the host's summary.
const BYTES_PER_TOKEN: usize = 4;

/// Sends the recorded messages through the engine, with [`StandIn`] as the workers' model.
pub struct Ours {
    pub provider: Provider,
    pub compactions: Vec<Compacted>,
    session: Session,
    runtime: Runtime,
    host: HostRule,
    calibration: Calibration,
    /// The system prompt and tools, ours included.
    system: Tokens,
    /// What the last request held, to tell how much of the next is cached.
    sent: Vec<Piece>,
    /// Set while the engine has yet to hear that the latest turn is over.
    turn_ended_at: Option<Timestamp>,
    /// How many recorded replies have been played.
    requests: usize,
    /// The first entry that `note_new_entries` has not seen.
    unread: Pos,
}

impl Ours {
    pub fn new(script: &Script, terms: &Terms) -> Result<Self> {
        let mut session = terms.session();
        session.engine.host.cwd = script.cwd().into();
        Ok(Self {
            provider: Provider::new(terms),
            compactions: Vec::new(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_time().build()?,
            host: terms.host,
            calibration: script.calibration,
            system: script.system + session.engine.own_overhead(),
            session,
            sent: Vec::new(),
            turn_ended_at: None,
            requests: 0,
            unread: 0,
        })
    }

    pub fn branch(&self) -> &Branch {
        self.session.engine.branch()
    }

    /// Adds a message other than a reply, and returns its position on the branch.
    pub fn receive(&mut self, step: &Step) -> Pos {
        if let Role::ToolResult(_) = step.message.role {
            self.turn_ended_at = Some(step.at);
        } else {
            self.end_turn();
        }
        match step.message.role {
            Role::User => self.session.prompt(step.message.content.clone(), step.at),
            _ => self.session.push(Body::Message(step.message.clone()), step.at),
        }
        self.branch().len() - 1
    }

    /// Sends the request that a recorded reply answers, adds the reply, and returns its position on the
    /// branch. If the reply edits lines which are no longer in view, a turn that reads them again comes
    /// first.
    pub fn request<'a>(&mut self, step: &Step<'a>, stop: Stop, shown: &Shown<'a>) -> Pos {
        let now = step.sent_at;
        self.prepare(now);
        let branch = self.branch();
        let summary = branch.compactions().next_back().map(|(_, compaction)| &*compaction.summary);
        let view = branch.view().rev().flat_map(|item| texts_in(item.content)).chain(summary);
        if let Some(reread) = shown.to_reread(step, view) {
            let id = format!("again{}", branch.len());
            if let Body::Message(call) = Body::call(&id, "read", json!({"path": reread.path.short()})) {
                self.reply(call.content, Stop::ToolUse, now, now);
            }
            self.session.push(Body::result(&id, "read", reread.text, /* is_error */ false), now);
            self.provider.charge.rereads += 1;
            self.prepare(now);
        }
        self.requests += 1;
        self.reply(step.message.content.clone(), stop, now, step.at)
    }

    /// Ends the last turn, after which workers may run too.
    pub fn finish(&mut self) {
        self.end_turn();
        self.note_new_entries();
    }

    /// Charges for a request of the view as it stands, adds a reply with `content`, and returns its position.
    fn reply(&mut self, content: Content, stop: Stop, sent_at: Timestamp, at: Timestamp) -> Pos {
        let pieces = self.pieces();
        let unchanged = self.sent.iter().zip(&pieces).take_while(|(old, new)| old == new).count();
        let usage = self.provider.request(self.size(&pieces), self.size(&pieces[..unchanged]), sent_at);
        self.sent = pieces;
        self.session.engine.handle(Event::RequestKept, sent_at);
        let model = self.session.engine.model.id.clone();
        let reply = Reply { model, usage, stop, sent_at: Some(sent_at), ..Reply::default() };
        self.session.push(Body::Message(Message { role: Role::Assistant(reply), content }), at);
        self.turn_ended_at = Some(at);
        self.branch().len() - 1
    }

    /// Does what comes before a request: the turn's end, the workers, and the host's own size check.
    fn prepare(&mut self, now: Timestamp) {
        self.end_turn();
        self.note_new_entries();
        self.compact_as_the_host(now);
    }

    /// Compacts if the host's own limit is passed, as happens when our triggers are off or set high. Like Pi,
    /// it asks the engine for the summary first.
    fn compact_as_the_host(&mut self, now: Timestamp) {
        let pieces = self.pieces();
        let Some(cut) = self.host.cut(&pieces, self.size(&pieces)) else { return };
        let request =
            CompactionRequest { starter: Starter::HostCheck, overflow: false, has_instructions: false };
        for action in self.session.engine.handle(Event::CompactionRequest(request), now) {
            let entry = match action {
                Action::Append(entry) => entry,
                Action::Answer(Answer::Ours(compaction)) => Body::Compaction(compaction),
                Action::Answer(Answer::Theirs(_)) => {
                    self.provider.summarise(&cut.usage);
                    // Counted from the end, since `pieces` may start with a summary, which the view lacks.
                    let kept = self.branch().view().rev().nth(pieces.len() - 1 - cut.first_kept);
                    Body::Compaction(Compaction {
                        summary: StandIn::filler(
                            "the host's summary",
                            HOST_SUMMARY.0 as usize * BYTES_PER_TOKEN,
                        ),
                        first_kept: kept.map(|item| item.id.clone()),
                        tokens_before: self.size(&pieces),
                        ..Compaction::default()
                    })
                }
                _ => continue,
            };
            self.session.push(entry, now);
        }
        self.note_new_entries();
    }

    /// Ends the open turn, and lets the workers finish at once.
    fn end_turn(&mut self) {
        let Some(now) = self.turn_ended_at.take() else { return };
        self.session.end_turn(now);
        let model =
            StandIn { calibration: self.calibration, cached: self.size(&self.sent), ..StandIn::default() };
        while let Some(job) = self.session.engine.next_job(now) {
            self.session.finish_job(self.runtime.block_on(job.run(&model)), now);
        }
        // A replay shows no notices, so they are discarded.
        self.session.engine.take_notices();
    }

    /// Notes the compactions and the workers' requests among the entries that are new.
    fn note_new_entries(&mut self) {
        let branch = self.session.engine.branch();
        for entry in (self.unread..branch.len()).map(|pos| branch.entry(pos)) {
            match &entry.body {
                Body::Spend(spend) => {
                    self.provider.charge.helpers += spend.dollars;
                    self.provider.charge.helper_requests += 1;
                }
                Body::Compaction(compaction) => {
                    let note = CompactionNote::of(compaction);
                    self.provider.charge.compacted = true;
                    self.compactions.push(Compacted {
                        request: self.requests + 1,
                        at: entry.at,
                        reason: note.map_or(Reason::Requested, |note| note.reason),
                        before: compaction.tokens_before,
                        after: note.map_or_else(|| self.size(&self.pieces()), |note| note.after),
                    });
                }
                _ => {}
            }
        }
        self.unread = branch.len();
    }

    /// The pieces of the next request: the latest summary, then the messages in view.
    fn pieces(&self) -> Vec<Piece> {
        let branch = self.branch();
        let summary = branch.compactions().next_back().map(|(pos, _)| (pos, PieceKind::Summary));
        let stored_at = |pos| branch.edit_of(pos).map_or(pos, |(edit, _)| edit);
        let messages = branch.view().map(|item| (stored_at(item.pos), PieceKind::of(item.role)));
        let piece = |(pos, kind)| Piece {
            pos,
            kind,
            tokens: self.calibration.to_provider(branch.stored_tokens(pos)),
        };
        summary.into_iter().chain(messages).map(piece).collect()
    }

    fn size(&self, pieces: &[Piece]) -> Tokens {
        self.system + pieces.iter().map(|piece| piece.tokens).sum()
    }
}
