//! How the window is shared out after a compaction: between the summary, the task and the tail.

mod cuts;
mod excerpts;

use om_tokens::Tokens;

pub use cuts::HOST_KEEPS;
pub(crate) use cuts::TAIL_TURNS;
pub(crate) use excerpts::fair_share;

use crate::{Cut, Measure, Triggers, View};

/// The tail that stays word for word, in the provider's tokens, if the window allows.
const TAIL_TOKENS: Tokens = Tokens(8_000);
/// The share of the room that the work in hand may take when a limit forces the cut.
pub(crate) const WORK_IN_HAND_SHARE: f64 = 0.5;
/// The hosts' tools return up to about this much at once, and a low threshold still lets one such result stay.
const ONE_RESULT: Tokens = Tokens(16_000);
/// The summary's share of the room.
const SUMMARY_SHARE: f64 = 0.35;
/// Its share of what is left beside the tail and what the agent tends to fetch again, if those fill much of
/// the window and the agent has undone a cut.
const CROWDED_SUMMARY_SHARE: f64 = 0.1;
/// The running task's share of the window, beside the summary's.
const TASK_SHARE: f64 = 0.6;
/// A summary smaller than this cannot hold the task.
const LEAST_SUMMARY: Tokens = Tokens(2_000);
/// If the agent's files crowd the window it may be as small as this, with the pins on top. With the task and
/// the room for a reply, that is less than the hosts' own compaction takes.
const LEAST_CROWDED_SUMMARY: Tokens = Tokens(1_000);
/// The pins' share of the window in the least summary. A pin is accepted only within about this much, so it
/// binds only after a change to a smaller window.
const PINS_SHARE: f64 = 0.15;
/// Less than this holds no summary at all.
const LEAST_ROOM: Tokens = Tokens(500);
/// A limit that the system prompt alone nearly fills cannot be met, so this share of it counts as room.
const LEAST_SHARE_OF_A_LIMIT: f64 = 0.125;
/// So that a compaction leaves room for work, the tail in tokens takes no more than this share of a low limit.
const TAIL_SHARE_OF_LIMIT: f64 = 0.4;
/// The same for a small window.
const TAIL_SHARE_OF_WINDOW: f64 = 0.2;
/// A cut falls between turns, so the least that stays must leave a turn's worth below the most.
const LEAST_OF_MOST_KEPT: f64 = 0.6;
/// The share of the space beside the summary that the tail may fill.
const FILL_SHARE: f64 = 0.9;

/// How the window is shared out after a compaction, by our count.
///
/// On a 200k window with the default threshold and a system prompt of 5k, a conversation may reach 145k.
/// The summary may take 51k of that. A forced cut keeps at least 8k, twelve turns up to 29k, and the work in
/// hand up to 72k. The latest turn stays whole up to 184k, beside the smallest summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    /// The most that the summary may take.
    pub summary: Tokens,
    /// The most that the running task may take on top of that.
    pub task: Tokens,
    /// What the window holds beside the system prompt, an incoming prompt and the task.
    window: Tokens,
    /// The same under the lowest limit on the context or its messages.
    under_limits: Tokens,
    least_kept: Tokens,
    /// The most that may stay only to make up `least_kept`.
    most_kept: Tokens,
    /// What the window holds of one turn and a summary, if the reply's reserve gives way.
    largest_turn: Tokens,
    /// The most of the work in hand that any cut can keep, beside the least summary.
    most_in_hand: Tokens,
    /// The least that the summary is given. The reply's reserve gives way to it.
    least_summary: Tokens,
    /// The same if the agent's files crowd the window.
    least_crowded_summary: Tokens,
    // These two are described in `Demands`.
    needs_its_work: bool,
    refetched: Tokens,
}

/// What must fit the window beside the summary and the tail, and what is wanted of the tail.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demands {
    /// A prompt that is about to be sent, in the provider's tokens.
    pub incoming: Tokens,
    /// The messages that set the running task, by our count.
    pub task: Tokens,
    /// The person's pins, by our count.
    pub pins: Tokens,
    /// The person's own choice of tail.
    pub keep: Option<Tokens>,
    /// The agent has undone an earlier cut, so its work in hand comes before the summary.
    pub needs_its_work: bool,
    /// What the agent has fetched again after each cut, on average, by our count.
    pub refetched: Tokens,
}

impl Room {
    /// The room under `triggers`.
    pub fn new(triggers: &Triggers, measure: &Measure, demands: Demands) -> Self {
        let Demands { incoming, task, pins, keep, needs_its_work, refetched } = demands;
        let ours = |tokens| measure.calibration.to_ours(tokens);
        // What a limit on the context leaves for the conversation.
        let exactly_under = |limit: Tokens| ours(limit - measure.overhead - incoming);
        let under = |limit: Tokens| exactly_under(limit).max(ours(limit.times(LEAST_SHARE_OF_A_LIMIT)));

        let usable = triggers.usable_window();
        let mut window = under(triggers.end_of_window().min(usable));
        // Never plan past the usable window, unless the system prompt alone nearly fills it.
        if exactly_under(usable) >= LEAST_ROOM {
            window = window.min(exactly_under(usable));
        }
        let task = task.min(window.times(TASK_SHARE));
        window -= task;
        // The reply's reserve gives way to what the agent cannot do without, as it does in the bare host.
        let largest_turn = (exactly_under(usable.min(triggers.reply_line())) - task).max(window);
        let usual_least = LEAST_SUMMARY.min(largest_turn.times(SUMMARY_SHARE));
        let pins = pins.min(window.times(PINS_SHARE));
        let least_crowded_summary = usual_least.min(LEAST_CROWDED_SUMMARY) + pins;
        let least_summary = usual_least.max(least_crowded_summary);

        let limits = [triggers.ceiling, triggers.threshold, triggers.percent_line()];
        let context = limits.into_iter().flatten().map(under).fold(window, Tokens::min);
        let under_limits = triggers.source.map_or(context, |source| source.min(context));
        let summary = context.times(SUMMARY_SHARE).max(least_summary);
        let most_kept = (window - summary).times(FILL_SHARE).min(under_limits.max(ONE_RESULT));
        let usual = ours(TAIL_TOKENS)
            .min(under_limits.times(TAIL_SHARE_OF_LIMIT))
            .min(window.times(TAIL_SHARE_OF_WINDOW));
        let least_kept = keep.unwrap_or(usual).min(most_kept.times(LEAST_OF_MOST_KEPT));

        let least = if needs_its_work { least_crowded_summary } else { least_summary };
        // A limit that the person set holds even against the work in hand.
        let most_in_hand = if triggers.are_defaults { largest_turn } else { under_limits } - least;
        Self {
            summary,
            task,
            window,
            under_limits,
            least_kept,
            most_kept,
            largest_turn,
            most_in_hand,
            least_summary,
            least_crowded_summary,
            needs_its_work,
            refetched,
        }
    }

    /// The room for the conversation in which a running task of `task` tokens stays whole.
    pub fn needed_for(task: Tokens) -> Tokens {
        task.times(1.0 / TASK_SHARE)
    }

    /// Tokens that a compaction would free: the messages before `cut`, less what the summary grows by. It
    /// repeats those of the running task among them, `task_cut`, as far as it has room, and shrinks if it is
    /// over that room already.
    pub fn removable(&self, view: &View, cut: Cut, task_cut: Tokens) -> Tokens {
        let most = self.summary_beside(cut) + self.task;
        let new_summary = (view.summary() + task_cut.min(self.task)).min(most);
        (view.message_tokens() - cut.kept()) + view.summary() - new_summary
    }

    /// The most that the summary may take beside the messages that `cut` keeps.
    pub fn summary_beside(&self, cut: Cut) -> Tokens {
        let needed = cut.kept() + self.refetched;
        let is_crowded = self.needs_its_work && needed > self.window.times(WORK_IN_HAND_SHARE);
        let beside = if is_crowded {
            (self.window - needed).times(CROWDED_SUMMARY_SHARE).max(self.least_crowded_summary)
        } else {
            let least =
                self.least_summary.min(self.largest_turn - cut.kept()).max(self.least_crowded_summary);
            (self.window - cut.kept()).times(FILL_SHARE).max(least)
        };
        self.summary.min(beside)
    }

    /// The same in an automatic compaction, where it takes back no more than half of what the cut frees.
    pub fn summary_for(&self, view: &View, cut: Cut) -> Tokens {
        let freed = view.message_tokens() - cut.kept();
        self.summary_beside(cut)
            .min((view.summary() + freed.times(0.5)).max(LEAST_SUMMARY).max(self.least_summary))
    }

    /// Whether the latest `turn` fits the window beside all that came before it, or the smallest summary of that.
    fn fits(&self, view: &View, turn: Tokens) -> bool {
        let before = view.summary() + view.message_tokens() - turn;
        turn + before.min(self.least_crowded_summary) <= self.largest_turn
    }
}
