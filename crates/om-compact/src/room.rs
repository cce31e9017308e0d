use om_session::Pos;
use om_tokens::Tokens;

use crate::view::Sender;
use crate::{Cut, Measure, Triggers, View};

/// The tail that stays word for word, in the provider's tokens, if the window allows.
const TAIL_TOKENS: Tokens = Tokens(8_000);
/// The same in turns. Fetching a text again costs as much as carrying it for about this many requests.
pub(crate) const TAIL_TURNS: usize = 12;
/// The share of the room that those turns may take when a limit forces the cut. What stays is written to
/// the cache again, so a larger tail would cost more than it is likely to save.
const FORCED_TURNS_SHARE: f64 = 0.2;
/// The same for the work in hand, which the agent is sure to need.
pub(crate) const WORK_IN_HAND_SHARE: f64 = 0.5;
/// By default, the hosts' own compaction keeps the newest whole turns that fit in this much.
pub const HOST_KEEPS: Tokens = Tokens(20_000);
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
/// Results that become excerpts fill this share of the space left for them. The rest stays free, so that the
/// agent can recall parts of them.
const EXCERPTS_SHARE: f64 = 0.6;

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
        let mut window = under(triggers.reserve_line().unwrap_or(usable).min(usable));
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

    /// The cut that keeps only the tail in tokens.
    pub fn shortest_cut(&self, view: &View) -> Cut {
        Cut::keeping(view, self.least_kept, self.most_kept)
    }

    /// The cut that keeps the whole tail, in tokens and in turns.
    pub fn unhurried_cut(&self, view: &View) -> Cut {
        self.shortest_cut(view).or_earlier(Cut::keeping_from(view, view.start_of_latest(TAIL_TURNS)))
    }

    /// The cut for when a limit forces one: it keeps as much of the tail as leaves room for more work.
    ///
    /// What `work_in_hand` keeps stays whole if it is within its share. Otherwise only as much of it stays as
    /// the host's own cut would leave, since more would burden an agent that does not need it.
    pub fn forced_cut(&self, view: &View, work_in_hand: Cut) -> Cut {
        let whole_tail = self.unhurried_cut(view).kept();
        let turns = Cut::keeping(view, whole_tail, self.under_limits.times(FORCED_TURNS_SHARE));
        let usual_share = self.under_limits.times(WORK_IN_HAND_SHARE);
        let most = self.spared_in_hand().max(usual_share);
        let as_in_the_host = work_in_hand.kept().min(HOST_KEEPS).min(usual_share);
        let part_in_hand = Cut::keeping(view, as_in_the_host, as_in_the_host);
        self.shortest_with(view, work_in_hand, most).or_earlier(turns).or_earlier(part_in_hand)
    }

    /// The cut for when the host asks: the shortest that keeps the work in hand, if the host's own would.
    pub fn requested_cut(&self, view: &View, work_in_hand: Cut) -> Cut {
        self.shortest_with(view, work_in_hand, self.spared_in_hand())
    }

    /// How much work in hand every cut spares: as much as the host's own cut would, or all that fits for an
    /// agent that has shown that it needs it.
    fn spared_in_hand(&self) -> Tokens {
        if self.needs_its_work { self.most_in_hand } else { HOST_KEEPS.min(self.most_in_hand) }
    }

    /// The cut that the host's own compaction would make, as far as it fits.
    pub fn hosts_cut(&self, view: &View) -> Cut {
        let most = HOST_KEEPS.min(self.largest_turn - self.least_summary);
        Cut::keeping(view, most, most)
    }

    /// The shortest cut, widened to the work in hand if that is within `most`, and to results that the model
    /// has not seen yet if they fit the window.
    fn shortest_with(&self, view: &View, work_in_hand: Cut, most: Tokens) -> Cut {
        let mut cut = self.shortest_cut(view);
        if work_in_hand.kept() <= most {
            cut = cut.or_earlier(work_in_hand);
        }
        let unanswered = Cut::keeping_from(view, view.unanswered());
        if self.fits(view, unanswered.kept()) {
            cut = cut.or_earlier(unanswered);
        }
        cut
    }

    /// Tokens that a compaction would free: the messages before `cut`, less what the summary grows by. It
    /// repeats those of the running task among them, `task_cut`, as far as it has room, and shrinks if it is
    /// over that room already.
    pub fn removable(&self, view: &View, cut: Cut, task_cut: Tokens) -> Tokens {
        let most = self.summary_beside(cut) + self.task;
        let new_summary = (view.summary() + task_cut.min(self.task)).min(most);
        (view.message_tokens() - cut.kept()) + view.summary() - new_summary
    }

    /// The tool results of the latest turn that must shrink for it to fit the window, each with the most tokens
    /// that it may keep. Messages after the turn count as part of it. Empty if the turn fits, or if its other
    /// messages alone fill the tail's space.
    pub fn excerpts(&self, view: &View) -> Vec<(Pos, Tokens)> {
        let reply = view.messages.iter().rposition(|message| message.sender == Sender::Agent);
        let turn = reply.map_or(&[][..], |reply| &view.messages[reply..]);
        let whole: Tokens = turn.iter().map(|message| message.tokens).sum();
        let results: Vec<_> = turn.iter().filter(|message| message.sender == Sender::Tool).collect();
        let sizes: Vec<_> = results.iter().map(|result| result.tokens).collect();
        let other_messages = whole - sizes.iter().copied().sum();
        // On a tight window the least summary takes from the reply's reserve, and not from the tail.
        let summary = self.summary.min(self.window.times(SUMMARY_SHARE));
        let tail_space = (self.window - summary).times(FILL_SHARE);
        if self.fits(view, whole) || other_messages >= tail_space {
            return Vec::new();
        }
        let most = fair_share(sizes, (tail_space - other_messages).times(EXCERPTS_SHARE));
        results.iter().filter(|result| result.tokens > most).map(|result| (result.pos, most)).collect()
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

/// The largest size to which `sizes` can be clipped so that they add up to no more than `budget`.
pub(crate) fn fair_share(mut sizes: Vec<Tokens>, mut budget: Tokens) -> Tokens {
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let share = Tokens(budget.0 / (sizes.len() - index) as u64);
        if size > share {
            return share;
        }
        budget -= size;
    }
    Tokens(u64::MAX)
}
