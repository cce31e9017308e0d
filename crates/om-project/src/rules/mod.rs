//! Finds the standing rules in the person's prompts.
//!
//! The request goes out beside the agent's own, as soon as a prompt is stored. At the end of a session
//! the person would have to wait for it, and the observer reads a prompt too late, or never.

mod prompts;
mod request;

use std::io;
use std::path::PathBuf;

use foldhash::HashSet;
use om_agents::{Request, Response};
use om_ledger::{Ledger, Retracted};
use om_session::{Branch, EntryId, Pos, Prices, Role, Timestamp, Usage};
use om_tokens::Tokens;

use self::prompts::{Prompt, own_words, waiting};
use self::request::{REPLY_TOKENS, Stated};
use crate::history::session_key;
use crate::memory::{Item, Memory, MemoryError};
use crate::project::Project;

/// Prompts that do not sound like rules wait until reading them costs at most this share of what the
/// agent has spent. Half of the tenth that a short session may cost more than in the bare host.
const SHARE_OF_AGENT: f64 = 0.05;
/// What a request is taken to cost until one has been answered: the most that it can.
const FIRST_GUESS: Usage =
    Usage { input: Tokens(1_000), output: REPLY_TOKENS, cache_read: Tokens::ZERO, cache_write: Tokens::ZERO };
/// With the instructions and the reply, this many bytes of prompts fit a window of 8k tokens.
const REQUEST_BYTES: usize = 8_000;
/// The newest items that a request lists. Older ones are no longer told to any session.
const MOST_KEPT: usize = 60;
/// How many typed inputs are remembered to match stored prompts with. No more are ever queued in a host.
const MOST_TYPED: usize = 20;
/// After this many failed requests in a row, the prompts are left to a later session.
const MOST_FAILURES: u32 = 2;

/// Reads one session's prompts for standing rules, and keeps those in the project's [`Memory`].
///
/// It calls no model itself: the caller sends each [`next_request`](Self::next_request), and reports
/// with [`finish`](Self::finish).
pub struct RuleFinder {
    memory: Memory,
    /// Where prompts wait.
    folder: PathBuf,
    /// The session's key and a slash.
    id_prefix: String,
    session_file: PathBuf,
    /// Prompts from before this were read, or left waiting, when they were new.
    opened: Timestamp,
    /// The first position that has not been looked at.
    next: Pos,
    /// The messages that have been looked at, so that none counts twice when a branch is read again.
    seen: HashSet<EntryId>,
    /// The latest texts that the person typed, once the host has reported any input.
    typed: Option<Vec<String>>,
    /// The prompts that wait to be read, oldest first.
    unread: Vec<Prompt>,
    /// One of them should be read at once, whatever that costs.
    is_urgent: bool,
    /// The prompts and the items of the request that is under way.
    asked: Option<(Vec<Prompt>, Vec<Item>)>,
    /// What the agent's requests have cost since `opened`, at [`Prices::USUAL`].
    agent_cost: f64,
    /// The same for our requests.
    own_cost: f64,
    /// The cost of our latest request, as an estimate of the next.
    last_cost: f64,
    /// The requests that have failed in a row.
    failures: u32,
}

/// What one statement of the person's did to the memory.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleChange {
    /// The rule, unless the statement only withdrew others.
    pub added: Option<Item>,
    /// What it replaced or withdrew.
    pub removed: Vec<Item>,
}

impl RuleFinder {
    /// For the session with this id and file, which was opened `now`.
    pub fn new(project: &Project, session_id: &str, session_file: PathBuf, now: Timestamp) -> Self {
        let folder = project.folder().join("unread");
        let unread = waiting(&folder);
        Self {
            memory: Memory::of(project),
            folder,
            id_prefix: format!("{}/", session_key(session_id)),
            session_file,
            opened: now,
            next: 0,
            seen: HashSet::default(),
            typed: None,
            // Prompts that an earlier session left have waited long enough.
            is_urgent: !unread.is_empty(),
            unread,
            asked: None,
            agent_cost: 0.0,
            own_cost: 0.0,
            last_cost: Prices::USUAL.of(&FIRST_GUESS),
            failures: 0,
        }
    }

    /// Makes the next [`advance`](Self::advance) read its branch from the root.
    pub fn leave_branch(&mut self) {
        self.next = 0;
    }

    /// Takes note of an input before the host expands or stores it: what the person typed, or `None` if
    /// another extension sent it. From the first call on, only typed words count as the person's, since a
    /// prompt template and an extension's message are stored as theirs too.
    pub fn note_input(&mut self, text: Option<&str>) {
        let typed = self.typed.get_or_insert_default();
        typed.extend(text.and_then(own_words));
        typed.drain(..typed.len().saturating_sub(MOST_TYPED));
    }

    /// The part of a stored prompt that the person wrote. `None` if it matches nothing that they typed.
    fn persons_words(&self, prompt: &str) -> Option<String> {
        let words = own_words(prompt)?;
        let Some(inputs) = &self.typed else { return Some(words) };
        // More was typed than stored, as with a skill's name.
        if inputs.iter().any(|input| input.contains(&words)) {
            return Some(words);
        }
        // More was stored than typed, as when an extension adds text of its own.
        inputs.iter().rfind(|input| words.contains(*input)).cloned()
    }

    /// Queues the new prompts on `branch`, adds up what its new replies cost, and drops waiting prompts that
    /// were retracted. `is_local` says that the agent's model is local.
    ///
    /// Fails if a prompt cannot be saved. It is still read in this session.
    pub fn advance(&mut self, branch: &Branch, ledger: &Ledger, is_local: bool) -> io::Result<()> {
        let mut saved = Ok(());
        let new = branch.sources(self.next.min(branch.len())..branch.len());
        for message in new.filter(|message| message.at >= self.opened && message.outcome().is_none()) {
            if !self.seen.insert(message.id.clone()) {
                continue;
            }
            self.agent_cost += message.reply().map_or(0.0, |reply| Prices::USUAL.of(&reply.usage));
            let is_prompt = *message.role == Role::User && branch.foreign_edit_of(message.pos).is_none();
            if !is_prompt {
                continue;
            }
            let Some(words) = self.persons_words(&message.content.text()) else { continue };
            let source = format!("{}{}", self.id_prefix, message.id);
            let prompt =
                Prompt { source, session_file: self.session_file.clone(), at: message.at, is_local, words };
            self.is_urgent |= prompt.is_urgent(&self.memory.items().unwrap_or_default());
            saved = saved.and(prompt.save(&self.folder));
            self.unread.push(prompt);
        }
        self.next = branch.len();

        // An edit by someone else counts wherever on the branch it stands.
        let edited_since = 0;
        let is_retracted = |prompt: &mut Prompt| {
            let id = prompt.source.strip_prefix(&self.id_prefix);
            id.is_some_and(|id| ledger.is_retracted(branch, &id.into(), edited_since))
        };
        self.unread.extract_if(.., is_retracted).for_each(|prompt| prompt.discard(&self.folder));
        saved
    }

    /// Takes what the person has retracted on `branch` out of this session's waiting prompts, and removes
    /// the rules that were found in it or repeat it. Returns those rules.
    pub fn follow_retractions(&mut self, branch: &Branch, ledger: &Ledger) -> Result<Vec<Item>, MemoryError> {
        let retracted = Retracted::on(branch, ledger);
        let position = |source: &str| branch.position(source.strip_prefix(&self.id_prefix)?);
        let is_forgotten = |pos| ledger.is_forgotten(branch.entry(pos).id.as_str());
        self.unread.retain_mut(|prompt| {
            let Some(pos) = position(&prompt.source) else { return true };
            if is_forgotten(pos) {
                prompt.discard(&self.folder);
            } else if retracted.is_in(pos, &prompt.words) {
                prompt.words = retracted.scrub(pos, &prompt.words).into_owned();
                // If it cannot be saved, the file with the old words must go. It is still read in this session.
                prompt.save(&self.folder).unwrap_or_else(|_| prompt.discard(&self.folder));
            }
            !is_forgotten(pos)
        });
        self.memory.remove_where(|item| {
            let pos = item.source.as_deref().and_then(position);
            pos.is_some_and(|pos| is_forgotten(pos) || retracted.is_in(pos, &item.text))
        })
    }

    /// Whether a prompt waits that should be read at once, whatever that costs.
    pub fn is_urgent(&self) -> bool {
        self.is_urgent
    }

    /// Whether [`next_request`](Self::next_request) may have one. Cheap enough to ask after every event.
    pub fn is_due(&self) -> bool {
        let is_affordable = self.own_cost + self.last_cost <= self.agent_cost * SHARE_OF_AGENT;
        // Merely opening a session must spend nothing.
        let conversation_moved = !self.seen.is_empty();
        let may_ask = self.asked.is_none() && self.failures < MOST_FAILURES && conversation_moved;
        may_ask && !self.unread.is_empty() && (self.is_urgent || is_affordable)
    }

    /// The request that is due, if none is under way. `to_local` says that a local model would answer it.
    pub fn next_request(&mut self, to_local: bool) -> Option<Request> {
        if !self.is_due() {
            return None;
        }
        // What was said to a local model goes to a hosted one only from this session, for which the person
        // chose the workers' model.
        let may_send =
            |prompt: &&Prompt| to_local || !prompt.is_local || prompt.source.starts_with(&self.id_prefix);
        let mut prompts = Vec::new();
        let mut bytes = 0;
        for prompt in self.unread.iter().filter(may_send) {
            bytes += prompt.words.len();
            if bytes > REQUEST_BYTES {
                break;
            }
            prompts.push(prompt.clone());
        }
        // The urgent prompt may be among those that did not fit.
        let some_did_not_fit = bytes > REQUEST_BYTES;
        self.is_urgent &= some_did_not_fit;
        if prompts.is_empty() {
            return None;
        }
        let mut kept = self.memory.items().ok()?;
        kept.retain(|item| to_local || !item.is_local);
        kept.drain(..kept.len().saturating_sub(MOST_KEPT));
        let request = request::request(&prompts, &kept);
        self.asked = Some((prompts, kept));
        Some(request)
    }

    /// Takes the answer to the last request, or `None` if it failed, and changes the memory.
    pub fn finish(&mut self, response: Option<&Response>) -> Result<Vec<RuleChange>, MemoryError> {
        let Some((mut prompts, kept)) = self.asked.take() else { return Ok(Vec::new()) };
        let Some(response) = response else {
            // Try again at once.
            self.failures += 1;
            self.is_urgent = true;
            return Ok(Vec::new());
        };
        self.last_cost = Prices::USUAL.of(&response.usage);
        self.own_cost += self.last_cost;
        // A prompt may have been forgotten meanwhile.
        prompts.retain(|prompt| self.unread.contains(prompt));
        // Unless the answer is read and its rules are kept, ask no more: the same would happen again, and be
        // paid for again.
        self.failures = MOST_FAILURES;
        let Some(rules) = request::read(response, &prompts, &kept) else { return Ok(Vec::new()) };
        let changes =
            rules.into_iter().filter_map(|rule| self.keep(rule).transpose()).collect::<Result<_, _>>()?;
        self.failures = 0;
        self.unread
            .extract_if(.., |prompt| prompts.contains(prompt))
            .for_each(|prompt| prompt.discard(&self.folder));
        Ok(changes)
    }

    /// Says that the next request goes to another model, against which the failures so far do not count.
    pub fn try_another_model(&mut self) {
        self.failures = 0;
    }

    /// Adds a stated rule to the memory, and removes the items that it replaces. `None` if that changes
    /// nothing, or it would replace something that was said later.
    fn keep(&self, Stated { item, replaces, lifts }: Stated) -> Result<Option<RuleChange>, MemoryError> {
        let items = self.memory.items()?;
        let is_replaced = |other: &Item| replaces.contains(&other.id()) && other.id() != item.id();
        // A prompt that waited must not undo what the person has said since.
        if items.iter().any(|other| is_replaced(other) && other.stated > item.stated) {
            return Ok(None);
        }
        let is_new = !lifts && items.iter().all(|other| other.id() != item.id());
        if !is_new && !items.iter().any(is_replaced) {
            return Ok(None);
        }
        // Another host may add the same rule between our reading and our change.
        let is_removed = |other: &Item| is_replaced(other) || (is_new && other.id() == item.id());
        let removed = self.memory.change(is_removed, is_new.then_some(&item))?;
        Ok(Some(RuleChange { added: is_new.then_some(item), removed }))
    }
}
