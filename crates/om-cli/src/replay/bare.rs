//! The side of a replay that has no Throughline.

use std::borrow::Cow;

use om_engine::{BareHost, Content, Piece, PieceKind, Timestamp, Tokens};
use om_tokens::{Calibration, count};

use super::provider::Provider;
use super::rereads::{Shown, texts_in};
use super::script::{Script, Step};
use super::terms::Terms;

/// Sends the recorded messages unchanged, and compacts only as the host itself would.
pub struct Bare<'a> {
    pub provider: Provider,
    host: BareHost,
    calibration: Calibration,
    /// What each of the host's pieces holds, by its position.
    contents: Vec<Cow<'a, Content>>,
}

impl<'a> Bare<'a> {
    pub fn new(script: &Script, terms: &Terms) -> Self {
        Self {
            provider: Provider::new(terms),
            host: BareHost::new(terms.host, script.system),
            calibration: script.calibration,
            contents: Vec::new(),
        }
    }

    /// Adds a message that has `tokens` by our count.
    pub fn push(&mut self, kind: PieceKind, tokens: Tokens, content: Cow<'a, Content>) {
        self.host.push(Piece {
            pos: self.contents.len(),
            kind,
            tokens: self.calibration.to_provider(tokens),
        });
        self.contents.push(content);
    }

    /// Sends the request that the recorded reply `step` answers. If that reply edits lines which are no
    /// longer in view, they are read again, at the cost of a second request.
    pub fn request(&mut self, step: &Step<'a>, shown: &Shown<'a>) {
        self.send(step.sent_at);
        let view = self.contents[self.host.view_start()..].iter().rev().flat_map(|content| texts_in(content));
        if let Some(reread) = shown.to_reread(step, view) {
            self.provider.charge.rereads += 1;
            self.push(PieceKind::ToolResult, count(&reread.text), Cow::Owned(reread.text.into()));
            self.send(step.sent_at);
        }
    }

    /// Charges for the host's next request, and for its summary if it compacts first.
    fn send(&mut self, now: Timestamp) {
        let request = self.host.request();
        if let Some(summary) = &request.summary {
            self.provider.summarise(summary);
            self.provider.charge.compacted = true;
        }
        self.provider.request(request.size, request.unchanged, now);
    }
}
