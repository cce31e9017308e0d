use std::collections::HashSet;
use std::sync::Once;

use tiktoken_rs::o200k_base_singleton;

use crate::Tokens;

/// The tokenizer's regex overflows its stack on a very long run, so text goes in by pieces.
const PIECE_BYTES: usize = 4_096;

/// The tokens in `text`. Waits for the tokenizer if it is still loading.
pub fn count(text: &str) -> Tokens {
    let mut total = Tokens::ZERO;
    let mut rest = text;
    let mut previous = ("", Tokens::ZERO);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(piece_end(rest));
        // Long runs are the tokenizer's slowest input, and their pieces are all alike.
        if piece != previous.0 {
            let counted = o200k_base_singleton().count(piece, &HashSet::new()).unwrap_or(piece.len());
            previous = (piece, Tokens(counted as u64));
        }
        total += previous.1;
        rest = after;
    }
    total
}

/// Starts loading the tokenizer (about 100 ms) on another thread, once a process.
pub fn preload() {
    static STARTED: Once = Once::new();
    // Without a thread, the first count loads it.
    STARTED.call_once(|| drop(std::thread::Builder::new().spawn(o200k_base_singleton)));
}

fn piece_end(text: &str) -> usize {
    if text.len() <= PIECE_BYTES {
        return text.len();
    }
    let most = text.floor_char_boundary(PIECE_BYTES);
    text[..most].rfind('\n').filter(|&at| at > PIECE_BYTES / 2).map_or(most, |at| at + 1)
}

#[cfg(test)]
mod tests {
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

    #[test]
    fn pieces_add_up_to_the_whole() {
        let text: String = (0..3_000).map(|n| format!("let value_{n} = compute({n}); // 값\n")).collect();
        let whole = o200k_base_singleton().count_ordinary(&text) as u64;
        assert!(count(&text).0.abs_diff(whole) * 200 < whole);
    }

    #[test]
    fn special_tokens_are_text() {
        assert!(count("<|endoftext|>") > Tokens(1));
    }
}
