//! The observer as a fork: the agent's own latest request, with one more message that asks for observations.
//!
//! The provider reads the conversation from its cache, so this costs less than a clipped transcript, and
//! the model sees all that the agent saw and thought. The tools must stay the agent's, so the answer is
//! JSON in text. There is no second round: the ordinary observer takes over whatever a fork leaves.

use std::collections::HashSet;
use std::ops::Range;

use om_ledger::{Ledger, Observation, Relevance};
use om_session::{Branch, Pos, Stop};
use om_text::{excerpt, without_loops};
use om_tokens::Tokens;
use serde_json::Value;

use crate::arguments;
use crate::exchange::Exchange;
use crate::failure::Failure;
use crate::findings::{self, CITES, Draft, Findings};
use crate::legend::Legend;
use crate::listing::{Listing, Memory, copy_for, quoted, sanitized};
use crate::loose_json::Answer;
use crate::model::Response;
use crate::observer::SPEC;
use crate::options::Options;
use crate::report::Additions;

/// A fork's work on one range of the branch, which ends where the agent's request does.
#[derive(Debug)]
pub(crate) struct ForkedObserver {
    findings: Findings,
    legend: Legend,
    /// The size of the range, as the agent was shown it.
    new_tokens: Tokens,
    /// The size of the agent's request.
    request_tokens: Tokens,
    /// Observations that the agent's summary does not show yet, newest first.
    recorded: Vec<Observation>,
    earlier_notes: Option<String>,
    /// The answer to the agent's request, if it ended the run.
    final_reply: Option<String>,
}

const INSTRUCTIONS: &str = concat!(include_str!("../prompts/fork.md"), include_str!("../prompts/facts.md"));
const ANSWER_FORMAT: &str = r#"Answer with the arguments of record_observations as JSON in plain text, and nothing else:
{"observations": [{"content": "…", "relevance": "high", "sourceEntryIds": ["…"]}], "notes": "…"}"#;
/// The most tokens of earlier observations in the added message. That message is uncached, and Pi leaves
/// only 4,096 tokens of the window beside a reply's limit.
const RECORDED_TOKENS: Tokens = Tokens(1_200);
const FINAL_REPLY_BYTES: usize = 1_500;

impl ForkedObserver {
    pub(crate) fn new(
        branch: &Branch,
        ledger: &Ledger,
        options: &Options,
        range: Range<Pos>,
        request_tokens: Tokens,
    ) -> Self {
        let in_summary: HashSet<_> = ledger.visible().observations.iter().map(|shown| shown.id).collect();
        let recorded = ledger
            .newest_observations(branch, branch.view_start())
            .filter(|new| !in_summary.contains(&new.id));
        let reply = branch.sources(range.end..branch.len()).find(|item| item.reply().is_some());
        let final_reply = reply.filter(|reply| reply.content.calls().next().is_none());
        Self {
            legend: Legend::of(branch, range.clone()),
            new_tokens: range.clone().map(|pos| branch.shown_tokens(pos)).sum(),
            request_tokens,
            recorded: copy_for(RECORDED_TOKENS, recorded),
            earlier_notes: ledger.notes().map(|notes| notes.text.clone()),
            final_reply: final_reply.map(|reply| reply.content.text().into_owned()),
            findings: Findings::new(ledger, range, &options.time_zone),
        }
    }

    pub(crate) async fn run(&mut self, exchange: &mut Exchange<'_>) {
        let response = exchange.fork(self.prompt()).await;
        exchange.tally.mostly_uncached =
            !response.as_ref().is_ok_and(|response| response.usage.is_cache_hit(self.request_tokens));
        exchange.tally.failure = response.and_then(|response| self.read_answer(&response)).err();
    }

    /// The records to append, as in [`Findings::additions`]. A fork's citations are rough, so there are
    /// none if anything that it saw was hidden or forgotten since `read_at`.
    pub(crate) fn additions(
        &self,
        branch: &Branch,
        ledger: &Ledger,
        read_at: Pos,
        finished: bool,
    ) -> Option<Additions> {
        if ledger.has_retraction(read_at, read_at) {
            return None;
        }
        self.findings.additions(branch, ledger, read_at, finished)
    }

    fn prompt(&self) -> String {
        let recorded = Listing::within(RECORDED_TOKENS, self.recorded.iter().map(Memory::bullet)).reversed();
        let final_reply = self.final_reply.as_ref().map(|reply| {
            let reply = quoted("> ", &excerpt(&sanitized(&without_loops(reply)), FINAL_REPLY_BYTES));
            format!("You have since given the user this answer. Let the notes reflect it:\n{reply}\n")
        });
        format!(
            "{INSTRUCTIONS}\n{}{}{}What is new begins at the first step below; all before it is already recorded. \
             Each id stands for its step and those up to the next. Cite the ids of the steps that show an observation.\n\
             {}\n{} {ANSWER_FORMAT}",
            recorded.section("Already recorded, though not in the summary yet:"),
            findings::earlier_notes(self.earlier_notes.as_deref()),
            final_reply.unwrap_or_default(),
            self.legend.render(),
            findings::length_to_aim_for(self.new_tokens),
        )
    }

    /// Reads the model's answer into `findings`. Of an unfinished answer it keeps the valid items, ends the
    /// range after the stretches that they deal with, and returns the failure.
    fn read_answer(&mut self, response: &Response) -> Result<(), Failure> {
        if response.content.calls().any(|call| call.name != SPEC.tool) {
            return Err(Failure::CalledAgentTool);
        }
        // Without a cache read, nothing shows that the provider was sent the agent's conversation at all.
        if response.usage.cache_read == Tokens::ZERO {
            return Err(Failure::CacheMiss);
        }
        let cut_off = response.stop == Stop::Length;
        let answer = match response.content.calls().next() {
            // Hosts close a call's cut-off JSON, so half a sentence would look whole.
            Some(_) if cut_off => return Err(Failure::CutOff),
            Some(call) => Answer::find(call.raw_arguments().as_str(), SPEC.list),
            None => Answer::find(&response.content.text(), SPEC.list),
        };
        let mut drafts: Vec<Draft> = Vec::new();
        for draft in answer.items.iter().filter_map(|item| self.draft(item)) {
            if drafts.iter().all(|earlier| earlier.content != draft.content) {
                drafts.push(draft);
            }
        }
        let all_invalid = drafts.is_empty() && !answer.items.is_empty();
        let finished = answer.is_complete && !all_invalid;
        let stretches = &self.legend.stretches;
        let dealt_with = self.findings.keep(&drafts, stretches, finished);
        if finished {
            self.findings.notes = findings::notes(&answer.notes);
            return Ok(());
        }
        let range = &mut self.findings.range;
        range.end = stretches[..dealt_with].last().map_or(range.start, |stretch| stretch.end);
        Err(if cut_off { Failure::CutOff } else { Failure::NotJson })
    }

    /// `item` as an observation; `None` if its content is invalid. A fork cannot be asked to correct it, so
    /// unknown ids are ignored, and an invalid relevance counts as medium.
    fn draft(&self, item: &Value) -> Option<Draft> {
        let content = arguments::text(item.get("content").unwrap_or(item)).ok()?;
        let mut cited: Vec<usize> =
            arguments::ids(&item[CITES]).iter().filter_map(|id| self.legend.find(id)).collect();
        cited.sort_unstable();
        cited.dedup();
        Some(Draft { content, relevance: findings::relevance(item).unwrap_or(Relevance::Medium), cited })
    }
}
