use om_tokens::Tokens;

use crate::options::Options;

/// How one job shares out its model's window.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    window: Tokens,
    /// The limits from earlier failures and from `max_output`.
    cap: Size,
    /// The most source text for the observer.
    pub(crate) chunk: Tokens,
    pub(crate) max_turns: u32,
}

/// The two parts of a request that we can shrink.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    /// The memories and entries that the worker is shown.
    pub(crate) material: Tokens,
    /// The limit on the reply.
    pub(crate) output: Tokens,
}

/// What is assumed of a model that declares no window; an overflow corrects it.
const UNKNOWN_WINDOW: Tokens = Tokens(128_000);
const UNKNOWN_WINDOW_CHUNK: Tokens = Tokens(60_000);
/// The default chunk's share of the window. Models read a short chunk more closely than one that fills it.
const CHUNK_SHARE: f64 = 0.2;
/// Enough for a label, an omission marker and some text.
pub(crate) const LEAST_CHUNK: Tokens = Tokens(256);
/// The window is in the provider's tokens, and the coarsest tokenizers count this many for one of ours.
const PROVIDER_TOKENS: f64 = 1.4;
/// The share of the window that is kept for the reply, if the reply may be that long.
const OUTPUT_SHARE: f64 = 0.25;
/// A reply with less room than this cannot hold a call.
const LEAST_OUTPUT: Tokens = Tokens(128);
/// Headings, and what a chat template puts around the messages and the tool.
const REQUEST_OVERHEAD: Tokens = Tokens(100);

impl Budget {
    pub(crate) fn new(options: &Options, cap: Size) -> Self {
        let derived = options.window.map_or(UNKNOWN_WINDOW_CHUNK, |window| window.times(CHUNK_SHARE));
        Self {
            window: options.window.unwrap_or(UNKNOWN_WINDOW),
            cap: Size { output: cap.output.min(options.max_output), ..cap },
            chunk: options.chunk_max.unwrap_or(derived).max(LEAST_CHUNK),
            max_turns: options.max_turns.max(1),
        }
    }

    /// The room for memory and sources beside instructions of this size.
    pub(crate) fn material(&self, instructions: Tokens) -> Tokens {
        let input = self.window - self.window.times(OUTPUT_SHARE).min(self.cap.output);
        (input.times(PROVIDER_TOKENS.recip()) - instructions - REQUEST_OVERHEAD)
            .min(self.cap.material)
            .max(LEAST_CHUNK)
    }

    /// An upper bound on [`material`](Self::material), for when the instructions are not counted yet.
    pub(crate) fn most_material(&self) -> Tokens {
        self.material(Tokens::ZERO)
    }

    /// The limit on the reply to a request of this size, unless there is no room for one.
    pub(crate) fn output(&self, request: Tokens) -> Option<Tokens> {
        let left = self.window - (request + REQUEST_OVERHEAD).times(PROVIDER_TOKENS);
        (left >= LEAST_OUTPUT.min(self.cap.output)).then(|| left.min(self.cap.output))
    }
}

impl Size {
    pub(crate) const UNLIMITED: Self = Self { material: Tokens(u64::MAX), output: Tokens(u64::MAX) };
}
