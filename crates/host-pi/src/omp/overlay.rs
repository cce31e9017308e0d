//! What oh-my-pi's compaction reads in place of its settings. The settings themselves never change, so
//! no subagent inherits any of this and nothing has to be restored.

use om_app::App;
use om_engine::{Awaited, Branch, Tokens};
use serde_json::{Value, json};

use crate::HostCompaction;

/// The values to lay over oh-my-pi's settings, by group and key. What the person has `chosen` stays in force,
/// except while the engine awaits a compaction.
pub(super) fn settings(app: &App, chosen: &HostCompaction) -> Value {
    let mut groups = json!({"compaction": {}});
    if !app.is_active() {
        return groups;
    }
    let engine = &app.engine;
    let compaction = &mut groups["compaction"];
    if engine.triggers_paused().is_none() {
        // oh-my-pi's pruning rewrites old results, in the request and in the file, which breaks the cache.
        for key in ["supersedeReads", "dropUseless"] {
            if !chosen.is_set(key) {
                compaction[key] = false.into();
            }
        }
        // oh-my-pi's default threshold would race ours, act after a final reply, and call a model.
        if !chosen.has_threshold() && engine.model.window > Tokens::ZERO && !lacks_usage(engine.branch()) {
            compaction["thresholdTokens"] = json!(engine.model.window);
        }
    }
    let Some(awaited) = engine.awaited_compaction() else { return groups };
    // The engine awaits a compaction, so oh-my-pi must be able to start one and find something to cut.
    compaction["enabled"] = true.into();
    compaction["midTurnEnabled"] = true.into();
    compaction["keepRecentTokens"] = 1.into();
    // `soft` asks extensions for the summary first; not every method does.
    compaction["methodOrder"] = json!(["soft"]);
    compaction["experimentalContextManagement"] = false.into();
    if awaited == Awaited::AtNextCheck {
        // Any context is over this threshold, and the answer must not be to switch to a larger model.
        compaction["thresholdTokens"] = 1.into();
        groups["contextPromotion"] = json!({"enabled": false});
    }
    groups
}

/// Whether the latest reply came without usage. The engine then cannot see the system prompt and tools, which
/// are large in oh-my-pi, and only oh-my-pi's own count includes them.
fn lacks_usage(branch: &Branch) -> bool {
    let newest_first = branch.replies().iter().rev();
    let mut replies = newest_first.filter_map(|&pos| branch.source(pos)?.reply());
    replies.find(|reply| !reply.stop.is_failure()).is_some_and(|reply| reply.usage.prompt() == Tokens::ZERO)
}
