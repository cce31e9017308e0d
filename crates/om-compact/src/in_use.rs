use om_session::{Branch, Pos};
use om_tokens::Tokens;

use crate::action::{actions, may_be_same_file};

/// The chance that the agent still needs a file halves in this many turns since it last touched it.
const HALF_LIFE: f64 = 5.0;

/// The reads that a cut at `cut` would take from the agent while it is still using those files,
/// by our count, each weighed by the chance that it is.
pub fn in_use(branch: &Branch, cut: Pos) -> Tokens {
    let mut last_touches: Vec<(&str, Pos)> = Vec::new();
    let mut total = Tokens::ZERO;
    for action in actions(branch, branch.view_start()..branch.len()).rev() {
        let (read, pos) = (action.read(), action.result.pos);
        let Some(path) = read.or_else(|| action.changed().pop()) else { continue };
        let later = last_touches.iter().find(|(known, _)| may_be_same_file(known, path)).map(|&(_, pos)| pos);
        if later.is_none() {
            last_touches.push((path, pos));
        }
        if read.is_some() && pos < cut {
            let idle = branch.replies().len() - branch.turn_of(later.unwrap_or(pos));
            total += branch.shown_tokens(pos).times(0.5_f64.powf(idle as f64 / HALF_LIFE));
        }
    }
    total
}
