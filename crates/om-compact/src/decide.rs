use om_tokens::Tokens;

use crate::room::WORK_IN_HAND_SHARE;
use crate::{Cache, Hold, Measure, Reason, Situation, Triggers, thrift};

/// The share of the conversation that a compaction must free, unless the request would not fit without it.
const WORTH_A_COMPACTION: f64 = 0.2;
/// A limit that no compaction can meet must not cause one a turn: each must free this share of the context.
const WORTH_FALLING_SHORT: f64 = 0.25;
/// The end of the window counts as near a default threshold if it is within this many times the threshold.
const NEAR_THE_END: f64 = 1.25;

/// Whether to compact now. The only place that decides it.
pub fn decide(triggers: &Triggers, situation: &Situation) -> Decision {
    let Situation { measure, removable, incoming, .. } = *situation;
    let mut decision = Decision::Wait;
    for limit in limits(triggers, situation).filter(|limit| limit.now + incoming >= limit.at) {
        let request = limit.now + incoming;
        // Bringing the request inside the real window is worth it, even if it stays above the usable share.
        let makes_it_fit = limit.reason == Reason::Window
            && request > triggers.window
            && request - removable <= triggers.window;
        // How much a compaction must free to be worth it: much if the limit stays passed even so, anything
        // if it saves the request, and otherwise a usual share.
        let stays_passed = request - removable >= limit.at && !makes_it_fit;
        let enough = if stays_passed {
            measure.context.times(WORTH_FALLING_SHORT)
        } else if limit.reason == Reason::Window {
            Tokens::ZERO
        } else {
            measure.conversation().times(WORTH_A_COMPACTION)
        };
        // However little it frees, it is worth it if it turns no room for a reply into some.
        let too_full_to_reply = triggers.reply_line();
        let makes_a_reply_possible = limit.reason == Reason::Reserve
            && request >= too_full_to_reply
            && request - removable < too_full_to_reply;
        if makes_a_reply_possible || removable > enough {
            return Decision::Compact(if limit.now >= limit.at { limit.reason } else { Reason::Preflight });
        }
        if decision == Decision::Wait && limit.now >= limit.at {
            decision = Decision::Futile(limit.reason);
        }
    }
    optional(triggers, situation).ok().map_or(decision, Decision::Compact)
}

/// The nearest of the limits that force a compaction. Thrift may compact sooner.
pub fn next_limit(triggers: &Triggers, situation: &Situation) -> Limit {
    let window =
        Limit { reason: Reason::Window, now: situation.measure.context, at: triggers.usable_window() };
    limits(triggers, situation).min_by_key(Limit::distance).unwrap_or(window)
}

/// Why no compaction happens although thrift is on, or a default limit is passed.
pub fn hold(triggers: &Triggers, situation: &Situation) -> Option<Hold> {
    if decide(triggers, situation) != Decision::Wait {
        return None;
    }
    let context = situation.measure.context;
    let is_passed = |line: &Tokens| triggers.are_defaults && context >= *line;
    let passed = [triggers.threshold, triggers.percent_line()].into_iter().flatten().find(is_passed);
    match (passed, situation.experience.wait_until) {
        (Some(_), Some(until)) if context < until => Some(Hold::Refetched { until }),
        (Some(line), _) if is_much(situation.work_in_hand, line, situation) => Some(Hold::WorkInHand),
        (Some(line), _) if is_left_to_the_window(line, triggers, situation) => Some(Hold::Risk),
        _ => optional(triggers, situation).err()?,
    }
}

/// What to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Compact.
    Compact(Reason),
    /// A limit is passed, but a compaction would free too little.
    Futile(Reason),
    /// Nothing is due.
    Wait,
}

/// A trigger, with where its metric stands and where it fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// Which trigger.
    pub reason: Reason,
    /// Its metric now.
    pub now: Tokens,
    /// Its metric when it fires.
    pub at: Tokens,
}

impl Limit {
    /// How far off it is.
    pub fn distance(&self) -> Tokens {
        self.at - self.now
    }
}

/// The limits that force a compaction, in the order in which they are tried. Safety comes first, and
/// trusts an estimate; the threshold and the percentage wait for the provider's own figure.
fn limits(triggers: &Triggers, situation: &Situation) -> impl Iterator<Item = Limit> {
    let Measure { context, first_request, .. } = situation.measure;
    // After a compaction, the percentage also waits until the context has grown past the `first` request.
    let grown_enough = |first: Tokens| {
        triggers
            .min_growth
            .filter(|_| situation.summary > Tokens::ZERO)
            .map_or(Tokens::ZERO, |gap| first + gap)
    };
    let percent =
        triggers.percent_line().zip(first_request).map(|(line, first)| line.max(grown_enough(first)));
    let in_force =
        |line| if triggers.are_defaults { default_line(line, triggers, situation) } else { Some(line) };
    [
        (Reason::Ceiling, context, triggers.ceiling),
        (Reason::Reserve, context, triggers.reserve_line()),
        (Reason::Window, context, Some(triggers.usable_window())),
        (Reason::SourceTokens, situation.source, triggers.source),
        (Reason::Threshold, context, first_request.and(triggers.threshold).and_then(in_force)),
        (Reason::Percentage, context, percent.and_then(in_force)),
    ]
    .into_iter()
    .filter_map(|(reason, now, at)| Some(Limit { reason, now, at: at? }))
}

/// The size of the context at which a default threshold or percentage, nominally `line`, fires, if it does.
///
/// It takes the work in hand only if that alone reaches the line, so an agent that needs less never
/// loses it to what came before. Once the agent has undone a cut, only the window may take it.
fn default_line(line: Tokens, triggers: &Triggers, situation: &Situation) -> Option<Tokens> {
    if is_left_to_the_window(line, triggers, situation) {
        return None;
    }
    let Situation { measure, work_in_hand, experience, .. } = situation;
    match (is_much(*work_in_hand, line, situation), experience.wait_until) {
        (false, until) => Some(line.max(until.unwrap_or_default())),
        (true, None) => Some(line + (measure.conversation() - *work_in_hand)),
        (true, Some(_)) => None,
    }
}

/// Whether thrift leaves the cut at `line` to the end of the window, which is near. The cut would take many
/// files that the agent may need again, and the session may well end before the bare host would make one.
fn is_left_to_the_window(line: Tokens, triggers: &Triggers, situation: &Situation) -> bool {
    let end = triggers.end_of_window();
    triggers.thrift.is_some()
        && end <= line.times(NEAR_THE_END)
        && is_much(situation.gathered, line, situation)
}

/// Whether `tokens` take more than the work in hand's share of the room under `line`, the size of the context
/// at which a trigger fires. The system prompt and tools do not count as room.
fn is_much(tokens: Tokens, line: Tokens, situation: &Situation) -> bool {
    tokens > (line - situation.measure.overhead).times(WORK_IN_HAND_SHARE)
}

/// The reason for a compaction that no limit forces. The error is what holds one back, or `None` if there is
/// no call for one.
fn optional(triggers: &Triggers, situation: &Situation) -> Result<Reason, Option<Hold>> {
    let Situation { measure, optional: cut, .. } = situation;
    let source_is_passed = triggers.source_between_runs.is_some_and(|limit| situation.source >= limit);
    if triggers.thrift.is_none() && !source_is_passed {
        return Err(None);
    }
    // On a cold cache every text is paid for again, kept or fetched, so an earlier mistake is no reason to wait.
    let is_free_to_fetch = triggers.thrift.is_some() && situation.cache == Cache::Cold;
    let wait_until = situation.experience.wait_until.filter(|_| !is_free_to_fetch);
    if let Some(until) = wait_until.filter(|&until| measure.context < until) {
        return Err(Some(Hold::Refetched { until }));
    }
    let frees_enough = cut.removable > measure.conversation().times(WORTH_A_COMPACTION);
    let by_source = source_is_passed && situation.between_runs && frees_enough;
    let Some(prices) = &triggers.thrift else {
        let hold = if frees_enough { Some(Hold::MidRun) } else { cut.narrowed_by };
        return if by_source { Ok(Reason::SourceTokens) } else { Err(hold) };
    };
    let reason = match thrift::pays(prices, triggers.patience.unwrap_or(1.0), situation) {
        Ok(()) if situation.cache == Cache::Cold => Reason::ColdCache,
        Ok(()) => Reason::Thrift,
        Err(_) if by_source => Reason::SourceTokens,
        Err(hold) => return Err(Some(hold)),
    };
    if thrift::is_affordable(prices, situation) { Ok(reason) } else { Err(Some(Hold::Risk)) }
}
