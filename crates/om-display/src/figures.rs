//! Money, shares, counts and ages as text.

use std::time::Duration;

/// Money for people: `$12.30`, `-$0.42`, and `$0.004` below a cent. What is not a number is `n/a`.
pub fn dollars(amount: f64) -> String {
    if !amount.is_finite() {
        return "n/a".into();
    }
    let sign = if is_loss(amount) { "-" } else { "" };
    let decimals = if (SMALLEST_SHOWN..ROUNDS_TO_A_CENT).contains(&amount.abs()) { 3 } else { 2 };
    format!("{sign}${:.decimals$}", amount.abs())
}

/// Anything less rounds to zero, which has no sign.
const SMALLEST_SHOWN: f64 = 0.0005;
/// From here on, three decimals would show a whole cent.
const ROUNDS_TO_A_CENT: f64 = 0.0095;

/// Whether `amount` is still negative once it is rounded for display.
pub(crate) fn is_loss(amount: f64) -> bool {
    amount <= -SMALLEST_SHOWN
}

/// A share of one as a whole percentage.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 100.0).round() as u64)
}

/// `1 request`, `2 requests`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `now` under a minute, then `5m`, `3h` or `2d`, rounded down.
pub(crate) fn age(age: Duration) -> String {
    const MINUTES_A_DAY: u64 = 24 * 60;
    match age.as_secs() / 60 {
        0 => "now".into(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..MINUTES_A_DAY => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / MINUTES_A_DAY),
    }
}
