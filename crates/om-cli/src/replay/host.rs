//! The host's own compaction, as Pi does it.

use om_engine::{HOST_KEEPS, HOST_RESERVE, HOST_SUMMARY, Tokens, Usage};

use super::provider::{Kind, Piece, Provider};

const INSTRUCTIONS: Tokens = Tokens(400);
/// The summariser reads the first 2,000 characters of a tool's result.
const RESULT_READ: Tokens = Tokens(550);

/// When the host compacts, and what it keeps.
#[derive(Clone, Copy)]
pub struct HostRule {
    /// `None` if the person has turned it off.
    pub limit: Option<Tokens>,
    pub keeps: Tokens,
}

/// A compaction that the host wants.
pub struct HostCut {
    /// The index of the first piece that stays.
    pub first_kept: usize,
    /// Its request for the summary.
    pub usage: Usage,
}

impl HostRule {
    pub fn new(host: &om_engine::Host, window: Tokens) -> Self {
        let limit = host.compacts.then(|| window - host.reserve.unwrap_or(HOST_RESERVE));
        Self { limit, keeps: host.keep_recent.unwrap_or(HOST_KEEPS) }
    }

    /// The compaction ahead of a request of `pieces`, if it is past the limit and has anything to cut.
    pub fn cut(&self, pieces: &[Piece], provider: &Provider) -> Option<HostCut> {
        self.limit.filter(|limit| provider.size(pieces) > *limit)?;
        let mut kept = Tokens::ZERO;
        let reached = pieces.iter().rposition(|piece| {
            kept += piece.tokens;
            kept >= self.keeps
        })?;
        let can_start = |index: &usize| pieces[*index].kind == Kind::Other;
        let first_kept = (reached..pieces.len()).find(can_start).or_else(|| (0..reached).rfind(can_start))?;
        (0..first_kept).find(can_start)?;
        let read = pieces[..first_kept].iter().map(|piece| match piece.kind {
            Kind::ToolResult => piece.tokens.min(RESULT_READ),
            _ => piece.tokens,
        });
        let input = provider.calibration.to_provider(INSTRUCTIONS + read.sum());
        Some(HostCut { first_kept, usage: Usage { input, output: HOST_SUMMARY, ..Usage::default() } })
    }
}
