//! Plays one script twice over: through the engine, and as the bare host would send it.

use std::borrow::Cow;
use std::mem::take;

use anyhow::Result;
use om_engine::{PieceKind, Role, Tokens, Usage};

use super::bare::Bare;
use super::filler::without_filler;
use super::ours::Ours;
use super::report::{Replay, Request};
use super::rereads::Shown;
use super::script::Script;
use super::terms::Terms;

/// Returns each request's cost on both sides, and our compactions. `progress` is called with each further
/// fraction of the script that is played.
pub fn play(script: &Script, terms: &Terms, progress: &dyn Fn(f64)) -> Result<Replay> {
    let mut ours = Ours::new(script, terms)?;
    let mut bare = Bare::new(script, terms);
    let mut shown = Shown::default();
    let mut requests = Vec::new();
    let share = (script.steps().count() as f64).recip();

    for step in script.steps() {
        let pos = if let Role::Assistant(reply) = &step.message.role {
            bare.request(&step, &shown);
            let pos = ours.request(&step, reply.stop, &shown);
            let counted = script.calibration.to_provider(ours.branch().stored_tokens(pos));
            let output = Some(reply.usage.output).filter(|output| *output > Tokens::ZERO).unwrap_or(counted);
            requests.push(Request {
                id: step.id.clone(),
                at: step.at,
                output: terms.model.prices.of(&Usage { output, ..Usage::default() }),
                bare: take(&mut bare.provider.charge),
                throughline: take(&mut ours.provider.charge),
            });
            pos
        } else {
            ours.receive(&step)
        };
        // Both sides have the same original, so it is counted once.
        let tokens = ours.branch().stored_tokens(pos);
        bare.push(PieceKind::of(&step.message.role), tokens, Cow::Borrowed(&step.message.content));
        shown.note(&step);
        progress(share);
    }

    ours.finish();
    // What workers spent after the last request is charged to it.
    if let Some(last) = requests.last_mut() {
        last.throughline.helpers += ours.provider.charge.helpers;
        last.throughline.helper_requests += ours.provider.charge.helper_requests;
    }
    // A compaction that no request followed had no effect.
    ours.compactions.retain(|compaction| compaction.request <= requests.len());
    let summary = ours.branch().compactions().next_back().filter(|_| !ours.compactions.is_empty());
    let last_summary =
        summary.map(|(_, compaction)| om_text::masked(&without_filler(&compaction.summary)).into_owned());
    Ok(Replay { requests, compactions: ours.compactions, last_summary, ..Replay::default() })
}
