use jiff::SignedDuration;
use om_engine::{Body, Branch, Engine, EntryId, Timestamp, Tokens, Usage};

/// Counts and caches requests as a provider does.
pub struct Provider {
    /// The system prompt and tools.
    pub overhead: Tokens,
    /// Its tokens for each of ours.
    pub ratio: f64,
    /// How long its cache really lasts; `None` if it has none.
    pub lifetime: Option<SignedDuration>,
    pub reports_usage: bool,
    pub last_use: Timestamp,
    /// The size of the last request, which a fork reads from the cache.
    pub last_request: Tokens,
    /// Something has happened that may change what was sent before.
    pub rewritten: bool,
    /// The last request: for each part, the entry that holds its bytes.
    sent: Vec<EntryId>,
    model: String,
}

impl Default for Provider {
    fn default() -> Self {
        Self {
            overhead: Tokens(1_500),
            ratio: 1.0,
            lifetime: Some(SignedDuration::from_mins(5)),
            reports_usage: true,
            last_use: Timestamp::UNIX_EPOCH,
            last_request: Tokens::ZERO,
            rewritten: false,
            sent: Vec::new(),
            model: String::new(),
        }
    }
}

impl Provider {
    pub fn size(&self, branch: &Branch) -> Tokens {
        self.count(request(branch).map(|pos| branch.stored_tokens(pos)).sum())
    }

    fn count(&self, ours: Tokens) -> Tokens {
        self.overhead + ours.times(self.ratio)
    }

    pub fn serve(&mut self, engine: &Engine, now: Timestamp) -> Usage {
        let branch = engine.branch();
        let mut parts = Vec::new();
        let mut whole = Tokens::ZERO;
        // How many parts, and how many tokens, it shares with the last request.
        let mut shared = (0, Tokens::ZERO);
        for (index, pos) in request(branch).enumerate() {
            parts.push(branch.entry(pos).id.clone());
            whole += branch.stored_tokens(pos);
            if shared.0 == index && parts.last() == self.sent.get(index) {
                shared = (index + 1, whole);
            }
        }
        assert!(self.rewritten || shared.0 == self.sent.len(), "the request does not extend the last");
        let warm = self.model == engine.model.id && self.lifetime >= Some(now.duration_since(self.last_use));
        let cache_read = if warm { self.count(shared.1) } else { Tokens::ZERO };
        let rest = self.count(whole) - cache_read;
        self.sent = parts;
        self.model.clone_from(&engine.model.id);
        self.last_use = now;
        self.last_request = self.count(whole);
        self.rewritten = false;
        match self.lifetime {
            _ if !self.reports_usage => Usage::default(),
            Some(_) => Usage { cache_read, cache_write: rest, ..Usage::default() },
            None => Usage { input: rest, ..Usage::default() },
        }
    }

    /// Takes note of the entries that are allowed to change history.
    pub fn note(&mut self, body: &Body, engine: &Engine) {
        let purges_at_once = engine.settings().pcn.shaping.strategies.error_purge.immediate;
        let branch = engine.branch();
        let is_error = |id: &EntryId| Some(branch.source(branch.position(id.as_str())?)?.outcome()?.is_error);
        self.rewritten |= match body {
            Body::Compaction(_) => true,
            Body::Edit(edit) => edit.own.is_none() || purges_at_once && is_error(&edit.target) == Some(true),
            _ => false,
        };
    }

    /// Promise 1.
    pub fn assert_extends(&self, branch: &Branch) {
        let next = request(branch).map(|pos| &branch.entry(pos).id);
        assert!(self.rewritten || next.take(self.sent.len()).eq(&self.sent), "a sent message has changed");
    }
}

/// Where the summary and the content of each message in view are stored.
fn request(branch: &Branch) -> impl Iterator<Item = usize> {
    let messages = branch.view().map(|item| branch.edit_of(item.pos).map_or(item.pos, |(at, _)| at));
    branch.view_before(branch.len()).0.into_iter().chain(messages)
}
