use std::borrow::Cow;
use std::cell::OnceCell;

use om_session::{Body, Content, Edit, EntryId, Handle, Json};
use om_tokens::{Tokens, count};

use crate::{Credits, Mark, Strategy};

/// What the model is sent in place of a message.
#[derive(Clone, Debug, PartialEq)]
pub struct Shaped {
    /// The new content.
    pub content: Content,
    /// What was done.
    pub mark: Mark,
}

impl Shaped {
    /// The entry that applies it to the message `target`.
    pub fn into_edit(self, target: EntryId) -> Body {
        Body::Edit(Edit { target, content: Some(self.content), own: Some(Json::of(&self.mark)) })
    }
}

/// Below these savings a rewrite is not worth its entry, or the chance that the agent asks again.
pub(crate) const LEAST_SAVED_BYTES: usize = 100;
const LEAST_SAVED_TOKENS: Tokens = Tokens(25);

/// A result on its way through the strategies. It is the one place that accepts a rewrite, so each
/// is smaller, carries the handle, and is credited with exactly what it saves.
pub(crate) struct Draft<'a> {
    call_id: &'a str,
    original: &'a str,
    handle: OnceCell<Handle>,
    /// The text so far, then its notice from `notice_at`.
    shown: Cow<'a, str>,
    notice_at: usize,
    /// The size of `shown`, once it has been counted.
    tokens: Option<Tokens>,
    credits: Credits,
}

impl<'a> Draft<'a> {
    /// Starts from `shown`, which is `original` unless an edit came before.
    pub(crate) fn new(call_id: &'a str, original: &'a str, shown: &'a str) -> Self {
        Self {
            call_id,
            original,
            handle: OnceCell::new(),
            shown: shown.into(),
            notice_at: shown.len(),
            tokens: None,
            credits: Credits::default(),
        }
    }

    /// The text so far, without its notice.
    pub(crate) fn text(&self) -> &str {
        &self.shown[..self.notice_at]
    }

    pub(crate) fn is_lossless(&self) -> bool {
        self.credits.is_lossless()
    }

    /// Whether the text and its notice take at most `most` tokens.
    pub(crate) fn is_within(&mut self, most: Tokens) -> bool {
        // A token is at least one byte, so a short text needs no counting.
        self.shown.len() as u64 <= most.0 || self.tokens() <= most
    }

    fn tokens(&mut self) -> Tokens {
        *self.tokens.get_or_insert_with(|| count(&self.shown))
    }

    /// Makes `rewrite` the text, with a notice after it, if that saves enough. Counting tokens is slow,
    /// so the saving in bytes is checked first.
    pub(crate) fn offer(&mut self, strategy: Strategy, rewrite: Option<String>) {
        let saves_bytes = |rewrite: &String| rewrite.len() + LEAST_SAVED_BYTES <= self.shown.len();
        let Some(mut rewrite) = rewrite.filter(saves_bytes) else { return };
        let notice_at = rewrite.len();
        let handle = self.handle.get_or_init(|| Handle::of(self.call_id, self.original));
        let is_one_line =
            matches!(strategy, Strategy::ErrorPurge | Strategy::ShortCircuit | Strategy::Deduplication);
        if !rewrite.ends_with('\n') {
            rewrite.push(if is_one_line { ' ' } else { '\n' });
        }
        rewrite.push_str(&notice(handle));
        if !saves_bytes(&rewrite) {
            return;
        }
        let before = self.tokens();
        let after = count(&rewrite);
        if before - after >= LEAST_SAVED_TOKENS {
            self.credits.add(strategy, before - after);
            self.shown = rewrite.into();
            self.notice_at = notice_at;
            self.tokens = Some(after);
        }
    }

    /// The shaped result; `None` if no rewrite was accepted.
    pub(crate) fn finish(self) -> Option<Shaped> {
        let Cow::Owned(text) = self.shown else { return None };
        Some(Shaped {
            content: text.into(),
            mark: Mark { handle: self.handle.into_inner(), credits: self.credits },
        })
    }
}

/// The sentence that ends every rewrite. The session may be resumed without the `recall` tool, hence
/// "if available".
pub(crate) fn notice(handle: &Handle) -> String {
    format!(r#"[Shortened. If available, recall({{"id": "{handle}"}}) has the original.]"#)
}
