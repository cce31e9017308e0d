//! What the shim uses of a host beyond its extension API, and what is off when an update takes it away.

use serde::Deserialize;
use ts_rs::TS;

/// A part of a host that the shim looks for before it uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Internal {
    /// In both hosts.
    HiddenMessage,
    /// In Pi only. All the variants below are in oh-my-pi only.
    DirectAppend,
    Session,
    Settings,
    RequestHook,
    ReplyHook,
    ResultHook,
    Persistence,
    Rewrite,
    Screen,
    Stream,
    Usage,
    ExtensionPaths,
    /// Reported only if oh-my-pi may have secrets to mask.
    Masking,
}

impl Internal {
    /// What the person is told when it is missing.
    pub(crate) fn missing_warning(self) -> String {
        let (name, effect) = match self {
            Self::DirectAppend => (
                "SessionManager.appendCompaction or appendContextEdit",
                "a compaction clears the screen, and none is made just before a prompt",
            ),
            Self::HiddenMessage => (
                "SessionManager.appendCustomMessageEntry",
                "a compaction that the host makes can lose a prompt's images, and a summary that it writes can leave out the memory",
            ),
            Self::Session => ("entry for this session in AgentRegistry", "only its extension API is used"),
            Self::Settings => (
                "settings that Throughline can adjust",
                "Throughline's triggers are off: the host decides when to compact, and prunes old results",
            ),
            Self::RequestHook => (
                "Agent.addBeforeModelCallHook",
                "a run that a hidden message starts lacks the system hint, and misses the cache",
            ),
            Self::ReplyHook => ("Agent.transformAssistantMessage", "looping replies are not repaired"),
            Self::ResultHook => ("Agent.afterToolCall", "tool results are not shaped"),
            Self::Persistence => {
                ("AgentSession.settleInFlightMessagePersistence", "a compaction can come one turn late")
            }
            Self::Rewrite => (
                "SessionManager.rewriteEntries or Agent.replaceMessages",
                "errors are not purged, and the host shortens an oversized turn in its own way",
            ),
            Self::Screen => ("AgentSession.subscribe", "a compaction clears the screen"),
            Self::Stream => (
                "Agent.streamFn",
                "the observer cannot read the agent's cache, and workers ignore the provider settings",
            ),
            Self::Usage => ("SessionManager.appendModelUsage", "its totals leave out what workers spend"),
            Self::ExtensionPaths => {
                ("ExtensionRunner.getExtensionPaths", "rival extensions are not recognised")
            }
            Self::Masking => {
                ("AgentSession.obfuscator", "workers are off, since its secrets could not be masked")
            }
        };
        format!("this version has no {name}, so {effect}")
    }
}
