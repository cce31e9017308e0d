//! What oh-my-pi's compaction reads in place of its settings. The settings themselves never change, so
//! no subagent inherits any of this and nothing has to be restored.

use om_app::App;
use om_engine::{Awaited, Tokens};
use serde_json::{Value, json};

use crate::HostCompaction;

/// Values by group and key, as in oh-my-pi's settings. What the person has `chosen` stays in force.
pub(super) fn settings(app: &App, chosen: &HostCompaction) -> Value {
    let mut groups = json!({"compaction": {}});
    if !app.is_active() {
        return groups;
    }
    let engine = &app.engine;
    let compaction = &mut groups["compaction"];
    if engine.triggers_paused().is_none() {
        // Its pruning rewrites old results, in the request and in the file.
        for key in ["supersedeReads", "dropUseless"] {
            if !chosen.is_set(key) {
                compaction[key] = false.into();
            }
        }
        // Its default threshold would race ours, act after a final reply, and call a model.
        if !chosen.has_threshold() && engine.model.window > Tokens::ZERO {
            compaction["thresholdTokens"] = json!(engine.model.window);
        }
    }
    let Some(awaited) = engine.awaited_compaction() else { return groups };
    compaction["enabled"] = true.into();
    compaction["midTurnEnabled"] = true.into();
    compaction["keepRecentTokens"] = 1.into();
    // Not every method asks extensions first.
    compaction["methodOrder"] = json!(["soft"]);
    compaction["experimentalContextManagement"] = false.into();
    if awaited == Awaited::AtNextCheck {
        compaction["thresholdTokens"] = 1.into();
        groups["contextPromotion"] = json!({"enabled": false});
    }
    groups
}
