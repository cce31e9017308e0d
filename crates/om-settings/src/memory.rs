use om_tokens::Tokens;
use serde_json::Value as Json;

use crate::keys::Keys;
use crate::kinds::{Kind, Reading, flag, one_of, share, tokens, tokens_in, whole};
use crate::report::Report;
use crate::source::Format;
use crate::worker_models::WorkerModels;
use crate::{Sources, providers};

/// `observational-memory` in the host's settings: the workers and their memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// Source tokens between runs of the observer. Unset: [`OBSERVE_AFTER`], which thrift may stretch.
    pub observe_after_tokens: Option<Tokens>,
    /// Source tokens between runs of the reflector. Unset: [`REFLECT_AFTER`], which thrift may stretch.
    pub reflect_after_tokens: Option<Tokens>,
    /// The most that one run of the observer reads. Unset: a share of its model's window.
    pub observer_chunk_max_tokens: Option<Tokens>,
    /// Source tokens in view at which to compact. Unset: [`COMPACT_AFTER`].
    pub compact_after_tokens: Option<Tokens>,
    /// In ratio mode, the share of the window that takes the place of `compact_after_tokens`.
    pub compact_after_ratio: Option<f64>,
    /// Observation tokens at which a compaction does a full fold: it applies all new reflections and drops.
    pub observations_pool_max_tokens: Tokens,
    /// Observation tokens that the dropper aims for; below the maximum.
    pub observations_pool_target_tokens: Tokens,
    /// Whether the person chose that target; thrift may lower one that they did not.
    pub pool_target_is_set: bool,
    /// The most replies in one run of a worker.
    pub agent_max_turns: u32,
    /// The most output that a worker asks for.
    pub agent_max_tokens: Tokens,
    /// The workers' models. Unset: the session's.
    pub models: WorkerModels,
    /// Whether the observer forks the agent's request where it can. Unset: unless another setting speaks against it.
    pub fork: Option<bool>,
    /// The most that workers spend on a branch, in dollars.
    pub workers_max_dollars: Option<f64>,
    /// The same as a share of what the agent has spent. Unset: [`WORKERS_MAX_SHARE`], unless the person chose
    /// a sum or a cadence.
    pub workers_max_share: Option<f64>,
    /// Whether the workers' routine progress is shown.
    pub show_worker_notifications: bool,
    /// Stops the workers and every compaction that Throughline would start.
    pub passive: bool,
    /// Whether the workers' events are logged.
    pub debug_log: bool,
    /// Whether Throughline calls models. Unset: it depends on the kind of session.
    pub workers: Option<bool>,
    /// Whether to compact and observe at the cadence that costs least.
    pub thrift: bool,
    /// Whether the person's rules are kept for later sessions, and those sessions are told.
    pub project_memory: bool,
    /// Whether `recall` reaches the project's earlier sessions.
    pub search_earlier_sessions: bool,
}

/// The default of `observeAfterTokens`.
pub const OBSERVE_AFTER: Tokens = Tokens(10_000);
/// The default of `reflectAfterTokens`.
pub const REFLECT_AFTER: Tokens = Tokens(20_000);
/// The default of `compactAfterTokens`.
pub const COMPACT_AFTER: Tokens = Tokens(81_000);
/// The default of `agentMaxTokens`.
pub const AGENT_MAX_TOKENS: Tokens = Tokens(32_000);
/// The default of `workersMaxShare`.
pub const WORKERS_MAX_SHARE: f64 = 0.2;

impl Memory {
    pub(crate) fn read(sources: &Sources, report: &mut Report) -> Self {
        let mut keys = Keys::new("observational-memory.", report);
        keys.add_file(sources.global_host.as_ref(), Format::ByExtension);
        let project = keys.add_file(sources.project_host.as_ref(), Format::ByExtension);
        keys.add_variable(&sources.env, "PI_OBSERVATIONAL_MEMORY_PASSIVE", "passive", switch);

        let pool_max = keys.get("observationsPoolMaxTokens", tokens, Tokens(20_000));
        let half = pool_max.times(0.5);
        let pool_target = keys.optional("observationsPoolTargetTokens", below(pool_max), half.0);
        let models =
            WorkerModels::read(&mut keys, project, providers::named_in(sources.global_host.as_ref()));
        let mode = keys.get("compactAfterTokensMode", one_of(&["calibrated", "ratio"]), "calibrated");
        let ratio = keys.get("compactAfterTokensRatio", share, 0.68);
        let memory = Self {
            compact_after_ratio: (mode == "ratio").then_some(ratio),
            compact_after_tokens: keys.optional("compactAfterTokens", tokens, COMPACT_AFTER.0),
            observe_after_tokens: keys.optional("observeAfterTokens", tokens, OBSERVE_AFTER.0),
            reflect_after_tokens: keys.optional("reflectAfterTokens", tokens, REFLECT_AFTER.0),
            observer_chunk_max_tokens: keys.optional(
                "observerChunkMaxTokens",
                tokens_in(256..=u64::MAX),
                "automatic",
            ),
            observations_pool_max_tokens: pool_max,
            observations_pool_target_tokens: pool_target.unwrap_or(half),
            pool_target_is_set: pool_target.is_some(),
            agent_max_turns: keys.get("agentMaxTurns", whole(1), 16),
            agent_max_tokens: keys.get("agentMaxTokens", tokens, AGENT_MAX_TOKENS),
            models,
            fork: keys.optional("forkObserver", flag, "automatic"),
            workers_max_dollars: keys.optional("workersMaxDollars", positive, "none"),
            workers_max_share: keys.optional("workersMaxShare", positive, WORKERS_MAX_SHARE),
            show_worker_notifications: keys.get("showWorkerNotifications", flag, true),
            passive: keys.get("passive", flag, false),
            debug_log: keys.get("debugLog", flag, false),
            workers: keys.optional("workers", flag, "automatic"),
            thrift: keys.get("thrift", flag, true),
            project_memory: keys.get("projectMemory", flag, true),
            search_earlier_sessions: keys.get("searchEarlierSessions", flag, true),
        };
        keys.report_unknown(v2_advice);
        memory
    }
}

fn positive(json: &Json) -> Reading<f64> {
    Reading::of(json.as_f64().filter(|&number| number > 0.0), "a number above 0")
}

/// A count of tokens that is less than `pool_max`.
fn below(pool_max: Tokens) -> impl Kind<Tokens> {
    move |json: &Json| match tokens(json) {
        Reading::Good(target) if target >= pool_max => {
            Reading::Bad(format!("less than observationsPoolMaxTokens ({})", pool_max.0))
        }
        reading => reading,
    }
}

/// The text of an environment variable as `true` or `false`.
fn switch(text: &str) -> Option<Json> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true.into()),
        "0" | "false" | "no" | "off" => Some(false.into()),
        _ => None,
    }
}

/// What to write instead of a key of pi-observational-memory 2.
fn v2_advice(key: &str) -> Option<String> {
    let advice = match key {
        "observationThresholdTokens" => "use observeAfterTokens",
        "compactionThresholdTokens" => "use compactAfterTokens",
        "reflectionThresholdTokens" => {
            "use reflectAfterTokens, observationsPoolMaxTokens or observationsPoolTargetTokens"
        }
        "compactionModel" => "use model",
        "thinkingLevel" => "use model.thinking",
        "observerMaxTurnsPerRun" | "reflectorMaxTurnsPerPass" | "prunerMaxTurnsPerPass" => {
            "use agentMaxTurns"
        }
        "compactionMaxToolCalls" => "nothing replaces it",
        _ => return None,
    };
    Some(format!("a V2 key, which is ignored; {advice}"))
}
