//! What oh-my-pi's compaction reads in place of its settings. The settings themselves never change, so
//! no subagent inherits any of this and nothing has to be restored.

use om_engine::Tokens;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::compaction::Armed;
use crate::{Extension, HostKind};

/// Which of oh-my-pi's `compaction` settings the person has set. Those stay in force.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Chosen {
    threshold_tokens: Option<f64>,
    threshold_percent: Option<f64>,
    supersede_reads: Option<IgnoredAny>,
    drop_useless: Option<IgnoredAny>,
}

/// Values by group and key, as in oh-my-pi's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Steering(Value);

impl Extension {
    pub(crate) fn steering(&self) -> Steering {
        if self.places.host != HostKind::Omp || self.closed || self.faults.gave_up() {
            return Steering::default();
        }
        let Chosen { threshold_tokens, threshold_percent, supersede_reads, drop_useless } = self.omp.chosen;
        let mut groups = json!({"compaction": {}});
        let compaction = &mut groups["compaction"];
        if self.engine.triggers_paused().is_none() {
            // Its pruning rewrites old results, in the request and in the file.
            for (key, chosen) in [("supersedeReads", supersede_reads), ("dropUseless", drop_useless)] {
                if chosen.is_none() {
                    compaction[key] = false.into();
                }
            }
            // Its default threshold would race ours, act after a final reply, and call a model.
            let has_own =
                [threshold_tokens, threshold_percent].into_iter().flatten().any(|limit| limit > 0.0);
            if !has_own && self.engine.model.window > Tokens::ZERO {
                compaction["thresholdTokens"] = json!(self.engine.model.window);
            }
        }
        if self.asked.is_some() || self.is_armed() {
            compaction["enabled"] = true.into();
            compaction["midTurnEnabled"] = true.into();
            compaction["keepRecentTokens"] = 1.into();
            // Not every method asks extensions first.
            compaction["methodOrder"] = json!(["soft"]);
            compaction["experimentalContextManagement"] = false.into();
        }
        if matches!(self.omp.armed, Some(Armed::BeforePrompt(_) | Armed::BetweenTurns)) {
            compaction["thresholdTokens"] = 1.into();
            groups["contextPromotion"] = json!({"enabled": false});
        }
        Steering(groups)
    }
}
