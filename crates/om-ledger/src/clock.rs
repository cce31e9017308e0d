use om_session::{Body, Branch, Edit, Pos};
use om_tokens::Tokens;

/// Measures the conversation since some position, counting each entry once.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// The position that `total` counts from.
    from: Pos,
    /// `total` is the sum over this many entries.
    counted: usize,
    total: Tokens,
    /// The length of the branch at the last reading.
    seen: usize,
}

impl Clock {
    /// The source tokens from `from` to the tip, or `limit` if that is less. Counting stops at the
    /// limit, so a long backlog is never tokenised.
    pub fn reading(&mut self, branch: &Branch, from: Pos, limit: Tokens) -> Tokens {
        if from != self.from || self.is_stale(branch) {
            *self = Self { from, ..Self::default() };
        }
        self.seen = branch.len();
        while self.total < limit && from + self.counted < branch.len() {
            self.total += branch.source_tokens(from + self.counted);
            self.counted += 1;
        }
        self.total.min(limit)
    }

    /// Whether `total` must be counted again: the branch is shorter than at the last reading, or someone
    /// else has since edited an entry, which may have changed its size.
    fn is_stale(&self, branch: &Branch) -> bool {
        let is_foreign_edit = |pos| matches!(branch.entry(pos).body, Body::Edit(Edit { own: None, .. }));
        self.counted > 0 && (branch.len() < self.seen || (self.seen..branch.len()).any(is_foreign_edit))
    }
}
