//! The tokenizer spends its time splitting text into words, and a session says the same words over
//! and over. So we split where it must split too, and remember each word's count.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::FixedState;
use tiktoken_rs::o200k_base_singleton;

use crate::Tokens;

/// A longer word is split here, because the tokenizer's regex overflows its stack on a very long one.
const WORD_BYTES: usize = 4_096;
/// A slot of the cache holds a word's count in these bits, enough for `WORD_BYTES`, and its hash in the
/// rest.
const COUNT_BITS: u64 = 0x1fff;

/// The counts of words, shared by all threads. A word's hash picks its slot, and a collision overwrites.
static CACHE: [AtomicU64; 1 << 17] = [const { AtomicU64::new(0) }; 1 << 17];

/// The tokens in `text`. Waits for the tokenizer if it is still loading.
pub fn count(text: &str) -> Tokens {
    let mut total = 0;
    let mut rest = text;
    while !rest.is_empty() {
        let (word, after) = rest.split_at(word_end(rest));
        total += count_word(word);
        rest = after;
    }
    Tokens(total)
}

/// Starts loading the tokenizer (about 100 ms) on another thread, once a process.
pub fn preload() {
    static STARTED: Once = Once::new();
    // If no thread can be spawned, the first count loads it.
    STARTED.call_once(|| drop(std::thread::Builder::new().spawn(o200k_base_singleton)));
}

/// The length of the first word of `text`. A word ends where no token can go on: between an ASCII letter
/// or digit and any other ASCII character but an apostrophe.
fn word_end(text: &str) -> usize {
    let ends = |pair: &[u8]| {
        pair[0].is_ascii_alphanumeric()
            && pair[1].is_ascii()
            && !pair[1].is_ascii_alphanumeric()
            && pair[1] != b'\''
    };
    let end = text.as_bytes().windows(2).take(WORD_BYTES).position(ends);
    end.map_or_else(|| text.floor_char_boundary(WORD_BYTES), |at| at + 1)
}

/// The tokens in `word`, from the cache if it is there. If the tokenizer fails, each byte counts as one.
fn count_word(word: &str) -> u64 {
    let hash = FixedState::default().hash_one(word);
    let slot = &CACHE[hash as usize % CACHE.len()];
    let held = slot.load(Ordering::Relaxed);
    let holds_this_word = held & !COUNT_BITS == hash & !COUNT_BITS;
    if holds_this_word {
        return held & COUNT_BITS;
    }
    let counted = o200k_base_singleton().count(word, &HashSet::new()).unwrap_or(word.len()) as u64;
    slot.store(hash & !COUNT_BITS | counted, Ordering::Relaxed);
    counted
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn row_32_counts_a_million_spaces() {
        assert!((5_000..100_000).contains(&count(&" ".repeat(1_200_000)).0));
    }

    #[test]
    fn row_30_cjk_and_base64_cost_more_than_a_quarter_token_a_character() {
        for text in [
            "金曜日より前には本番へ反映しないでください。",
            "금요일 전에는 배포하지 마세요",
            "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ",
        ] {
            assert!(count(text).0 * 5 > text.chars().count() as u64 * 2, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(32),
            failure_persistence: None,
            ..ProptestConfig::with_cases(2_000)
        })]

        #[test]
        fn words_add_up_to_the_tokenizers_own_count(text in "([a-zA-Z0-9]{1,6}|[ \n\r\t]{1,3}|[-_./'(){};:=é값漢😀]|'s|'LL|\u{301}){0,60}") {
            let whole = Tokens(o200k_base_singleton().count_ordinary(&text) as u64);
            prop_assert_eq!((count(&text), count(&text)), (whole, whole));
        }
    }

    #[test]
    fn special_tokens_are_text() {
        assert!(count("<|endoftext|>") > Tokens(1));
    }
}
