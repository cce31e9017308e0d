//! Plays one script twice over: through the engine, and as the bare host would send it.

use std::borrow::Cow;
use std::mem::take;

use anyhow::Result;
use om_engine::{
    Answer, Body, Branch, CompactionNote, Content, HOST_SUMMARY, Message, Reason, Role, Session, Stop,
    Timestamp, Tokens, Usage,
};
use om_session::{Compaction, Pos, Reply};
use serde_json::json;
use tokio::runtime::Runtime;

use super::host::HostRule;
use super::provider::{Kind, Piece, Provider};
use super::report::{Compacted, Replay, Request};
use super::rereads::{Shown, in_sight};
use super::script::{Script, Step};
use super::standin::{self, StandIn};
use super::terms::Terms;

const BYTES_PER_TOKEN: usize = 4;

/// `progress` is told of each further share of the script that is played.
pub fn play(script: &Script, terms: &Terms, progress: &dyn Fn(f64)) -> Result<Replay> {
    let mut ours = Ours {
        session: terms.session(),
        provider: Provider::new(terms, script, terms.our_overhead()),
        runtime: tokio::runtime::Builder::new_current_thread().enable_time().build()?,
        host: terms.host,
        turn_ended_at: None,
        compactions: Vec::new(),
        requests: 0,
        read_to: 0,
    };
    let provider = Provider::new(terms, script, Tokens::ZERO);
    let mut bare = Bare { provider, host: terms.host, pieces: Vec::new(), contents: Vec::new(), minted: 0 };
    let (mut shown, mut requests) = (Shown::default(), Vec::new());
    let share = (script.steps().count() as f64).recip();

    for step in script.steps() {
        let pos = if let Role::Assistant(reply) = &step.message.role {
            bare.request(&step, &shown);
            let pos = ours.request(&step, reply, &shown);
            let counted = script.calibration.to_provider(ours.branch().stored_tokens(pos));
            let output = Some(reply.usage.output).filter(|output| *output > Tokens::ZERO).unwrap_or(counted);
            requests.push(Request {
                id: step.id.clone(),
                at: step.at,
                output: terms.model.prices.of(&Usage { output, ..Usage::default() }),
                bare: take(&mut bare.provider.charge),
                throughline: take(&mut ours.provider.charge),
            });
            pos
        } else {
            ours.receive(&step)
        };
        // Both sides have the same original, so it is counted once.
        bare.push(
            kind(&step.message.role),
            ours.branch().stored_tokens(pos),
            Cow::Borrowed(&step.message.content),
        );
        shown.note(step.message);
        progress(share);
    }

    // Workers run after the last reply too.
    ours.end_turn();
    ours.read_back();
    if let Some(last) = requests.last_mut() {
        last.throughline.helpers += ours.provider.charge.helpers;
        last.throughline.helper_requests += ours.provider.charge.helper_requests;
    }
    ours.compactions.retain(|compaction| compaction.request <= requests.len());
    let summary = ours.branch().compactions().next_back().filter(|_| !ours.compactions.is_empty());
    let last_summary = summary
        .map(|(_, compaction)| om_text::masked(&standin::without_filler(&compaction.summary)).into_owned());
    Ok(Replay { requests, compactions: ours.compactions, last_summary, ..Replay::default() })
}

/// The host with Throughline.
struct Ours {
    session: Session,
    provider: Provider,
    runtime: Runtime,
    host: HostRule,
    /// Set while the engine has yet to hear that the latest turn is over.
    turn_ended_at: Option<Timestamp>,
    compactions: Vec<Compacted>,
    requests: usize,
    read_to: Pos,
}

impl Ours {
    fn branch(&self) -> &Branch {
        self.session.engine.branch()
    }

    /// Adds anything but a reply, and returns where it stands.
    fn receive(&mut self, step: &Step) -> Pos {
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

    /// Sends the request that a recorded reply answers, adds the reply, and returns where it stands.
    fn request(&mut self, step: &Step, recorded: &Reply, shown: &Shown) -> Pos {
        let (now, content) = (step.sent_at, &step.message.content);
        self.prepare(now);
        let branch = self.branch();
        let summary = branch.compactions().next_back().map(|(_, compaction)| &*compaction.summary);
        let view = branch.view().rev().flat_map(|item| in_sight(item.content)).chain(summary);
        if let Some(text) = shown.to_reread(content, view) {
            let (id, path) = (format!("again{}", branch.len()), content.calls().find_map(|call| call.path()));
            if let Body::Message(call) = Body::call(&id, "read", json!({"path": path})) {
                self.reply(call.content, &Reply { stop: Stop::ToolUse, ..Reply::default() }, now, now);
            }
            self.session.push(Body::result(&id, "read", text, false), now);
            self.provider.charge.rereads += 1;
            self.prepare(now);
        }
        self.reply(content.clone(), recorded, now, step.at);
        self.requests += 1;
        self.branch().len() - 1
    }

    fn reply(&mut self, content: Content, recorded: &Reply, sent_at: Timestamp, at: Timestamp) {
        let usage = self.provider.request(self.pieces().map(|(_, piece)| piece).collect(), sent_at);
        let model = self.session.engine.model.id.clone();
        let reply = Reply { model, usage, stop: recorded.stop, sent_at: Some(sent_at), ..Reply::default() };
        self.session.push(Body::Message(Message { role: Role::Assistant(reply), content }), at);
        self.turn_ended_at = Some(at);
    }

    /// All that happens ahead of a request.
    fn prepare(&mut self, now: Timestamp) {
        self.end_turn();
        self.read_back();
        let (positions, pieces): (Vec<_>, Vec<_>) = self.pieces().unzip();
        // With our triggers off or set high, the host gets there first, and asks us for the summary.
        let Some(cut) = self.host.cut(&pieces, &self.provider) else { return };
        let compaction = match self.session.engine.answer(Reason::Requested, false, now) {
            Answer::Ours(compaction) => compaction,
            Answer::Theirs(_) => {
                self.provider.summarise(&cut.usage);
                Compaction {
                    summary: standin::filler("the host's summary", HOST_SUMMARY.0 as usize * BYTES_PER_TOKEN),
                    first_kept: Some(self.branch().entry(positions[cut.first_kept]).id.clone()),
                    tokens_before: self.provider.size(&pieces),
                    ..Compaction::default()
                }
            }
        };
        self.session.push(Body::Compaction(compaction), now);
        self.read_back();
    }

    /// Ends the open turn, and lets the workers finish at once.
    fn end_turn(&mut self) {
        let Some(now) = self.turn_ended_at.take() else { return };
        self.session.end_turn(now);
        while let Some(job) = self.session.engine.next_job(now) {
            let model = StandIn { worker: job.worker(), calibration: self.provider.calibration };
            self.session.finish_job(self.runtime.block_on(job.run(&model)), now);
        }
        self.session.engine.take_notices();
    }

    /// Notes the compactions and the workers' requests among the entries that are new.
    fn read_back(&mut self) {
        let branch = self.session.engine.branch();
        for entry in (self.read_to..branch.len()).map(|pos| branch.entry(pos)) {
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
                        after: note.map_or_else(
                            || self.provider.size(&self.pieces().map(|(_, piece)| piece).collect::<Vec<_>>()),
                            |note| note.after,
                        ),
                    });
                }
                _ => {}
            }
        }
        self.read_to = branch.len();
    }

    /// The next request, and where each piece stands.
    fn pieces(&self) -> impl Iterator<Item = (Pos, Piece)> {
        let branch = self.branch();
        let summary = branch.compactions().next_back().map(|(pos, _)| (pos, pos, Kind::Summary));
        let messages = branch.view().map(|item| {
            (item.pos, branch.edit_of(item.pos).map_or(item.pos, |(edit, _)| edit), kind(item.role))
        });
        let piece = |(pos, key, kind)| (pos, Piece { key, kind, tokens: branch.stored_tokens(key) });
        summary.into_iter().chain(messages).map(piece)
    }
}

/// The host alone.
struct Bare<'a> {
    provider: Provider,
    host: HostRule,
    pieces: Vec<Piece>,
    /// What each piece holds.
    contents: Vec<Cow<'a, Content>>,
    minted: usize,
}

impl<'a> Bare<'a> {
    fn push(&mut self, kind: Kind, tokens: Tokens, content: Cow<'a, Content>) {
        self.minted += 1;
        self.pieces.push(Piece { key: self.minted, tokens, kind });
        self.contents.push(content);
    }

    fn request(&mut self, step: &Step, shown: &Shown) {
        if let Some(cut) = self.host.cut(&self.pieces, &self.provider) {
            self.provider.summarise(&cut.usage);
            self.provider.charge.compacted = true;
            self.minted += 1;
            let tokens = self.provider.calibration.to_ours(HOST_SUMMARY);
            self.pieces.splice(..cut.first_kept, [Piece { key: self.minted, tokens, kind: Kind::Summary }]);
            self.contents.splice(..cut.first_kept, [Cow::default()]);
        }
        let view = self.contents.iter().rev().flat_map(|content| in_sight(content));
        if let Some(text) = shown.to_reread(&step.message.content, view) {
            self.provider.request(self.pieces.clone(), step.sent_at);
            self.provider.charge.rereads += 1;
            self.push(Kind::ToolResult, om_tokens::count(&text), Cow::Owned(text.into()));
        }
        self.provider.request(self.pieces.clone(), step.sent_at);
    }
}

fn kind(role: &Role) -> Kind {
    if matches!(role, Role::ToolResult(_)) { Kind::ToolResult } else { Kind::Other }
}
