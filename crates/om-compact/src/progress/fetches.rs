//! Which text the agent has fetched, and whether a result brings back what a compaction took.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use om_session::tools::Lines;
use om_session::{Activity, Body, Branch, Content, FilePath, Pos, ToolKind, ToolOutcome};
use om_tokens::Tokens;

/// The chance that the agent still needs a file halves in this many turns since it last touched it.
const HALF_LIFE: f64 = 5.0;
/// The share of files read along the way that is taken to be needed again.
const NEEDED_AGAIN: f64 = 1.0 / 3.0;
/// How many reads of one file are remembered, so that a result takes a bounded time.
const READS_OF_A_FILE: usize = 64;
/// A shorter output is a status, such as "Done.", that comes again without being wanted again.
const LEAST_OUTPUT_BYTES: usize = 1_000;

/// The reads that a cut would take out of view, by our count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReadsCut {
    /// What the agent might fetch again, on a pessimistic estimate. Files that it gathered before acting on
    /// any may all be needed together, so the largest such set counts in full, and the rest in part.
    pub at_risk: Tokens,
    /// The turns that it took to gather that set.
    pub turns_to_gather: usize,
    /// All the reads, each weighted by the chance that the agent is still using its file.
    pub in_use: Tokens,
}

/// What the agent may need again of `all` its reads: the `largest_set` in full, and the rest in part.
fn needed_again(largest_set: Tokens, all: Tokens) -> Tokens {
    largest_set + (all - largest_set).times(NEEDED_AGAIN)
}

/// Every read on the branch, and the files that they are of. Each list refers to the other by index.
#[derive(Clone, Debug, Default)]
pub(super) struct Fetches {
    /// Oldest first.
    reads: Vec<Read>,
    files: Vec<File>,
    file_by_path: HashMap<FilePath, usize>,
    /// Where each output that is not the text of a named file last stood, by its hash.
    outputs: HashMap<u64, Pos>,
    /// Where the agent changed the project or answered, which ends a set of reads that were gathered
    /// together.
    acted_at: Vec<Pos>,
}

/// What one tool result did.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fetch {
    pub(super) has_read: bool,
    pub(super) has_changed_the_project: bool,
    pub(super) refetched: Refetched,
}

/// The part of a result that a compaction had taken out of view.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Refetched {
    pub(super) tokens: Tokens,
    /// Where it had last been shown.
    pub(super) origin: Pos,
}

#[derive(Clone, Debug)]
struct Read {
    /// Where its tool result stands.
    result: Pos,
    file: usize,
    lines: Lines,
    /// Its share of that result's tokens: a result that holds several files is divided equally among them.
    share: f64,
    /// A later read holds all of its lines.
    is_replaced: bool,
    /// An earlier read that was still in view held all of its lines.
    is_repeat: bool,
}

impl Read {
    fn new(result: Pos, file: usize, lines: Lines, share: f64) -> Self {
        Self { result, file, lines, share, is_replaced: false, is_repeat: false }
    }
}

#[derive(Clone, Debug, Default)]
struct File {
    /// Its reads that no later one has replaced, oldest first.
    reads: Vec<usize>,
    last_touch: Pos,
    /// Its first appearance was a read, so the agent did not create it.
    existed_before: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Change,
}

impl Fetches {
    /// Records the reads and changes of the tool result at `pos`, and returns what it did.
    pub(super) fn note_result(
        &mut self,
        branch: &Branch,
        pos: Pos,
        outcome: &ToolOutcome,
        content: &Content,
    ) -> Fetch {
        let Some(activity) = as_stored(branch, pos, outcome) else { return Fetch::default() };
        let is_recall = activity.involves(ToolKind::Recall) && !activity.failed;
        // A shell line that fails at its last step has still shown what it read before.
        let shown = activity.reads.iter().filter(|read| !read.failed || activity.kind == ToolKind::Shell);
        let mut fetch = Fetch {
            has_read: shown.clone().next().is_some() || activity.shows_diff || is_recall,
            ..Fetch::default()
        };
        for path in activity.files_changed() {
            let file = self.touch(path, pos, Access::Change);
            fetch.has_changed_the_project |= !self.is_scratch_note(path, file);
        }

        // Only the present text of a named file can be matched with earlier reads.
        let current = shown.filter(|read| read.revision.is_none());
        let named: Vec<_> = current.filter_map(|read| Some((read.path.as_ref()?, read.lines))).collect();
        for &(path, lines) in &named {
            let file = self.touch(path, pos, Access::Read);
            let share = 1.0 / named.len() as f64;
            let part = self.note_read(branch, Read::new(pos, file, lines, share));
            fetch.refetched.tokens += part.tokens;
            fetch.refetched.origin = fetch.refetched.origin.max(part.origin);
        }
        if named.is_empty() {
            if fetch.has_read {
                self.note_unnamed_read(pos);
            }
            let (compaction, view_start) = branch.view_before(pos);
            // After a compaction, all that `recall` returns is taken to have been cut.
            fetch.refetched = if is_recall && compaction.is_some() {
                Refetched { tokens: branch.stored_tokens(pos), origin: view_start.saturating_sub(1) }
            } else {
                self.note_output(branch, pos, content)
            };
        }
        fetch
    }

    /// Records that the agent acted at `pos`, by changing the project or by answering.
    pub(super) fn note_action(&mut self, pos: Pos) {
        self.acted_at.push(pos);
    }

    /// The size of the largest set of reads in view that the agent gathered before acting on any, and a part
    /// of the others. Of repeated reads the first counts, so only a compaction lowers this.
    pub(super) fn gathered(&self, branch: &Branch) -> Tokens {
        let size = |read: &Read| branch.shown_tokens(read.result).times(read.share);
        let sets = self
            .sets_before(branch, branch.len())
            .map(|set| set.iter().filter(|read| !read.is_repeat).map(size).sum::<Tokens>());
        let (largest, all) =
            sets.fold((Tokens::ZERO, Tokens::ZERO), |(largest, all), set| (largest.max(set), all + set));
        needed_again(largest, all)
    }

    /// The reads in view before `cut`, in sets. Reads with no action between them form one set.
    fn sets_before(&self, branch: &Branch, cut: Pos) -> impl Iterator<Item = &[Read]> {
        let index = |pos| self.reads.partition_point(|read| read.result < pos);
        let reads = self.reads.get(index(branch.view_start())..index(cut)).unwrap_or_default();
        let actions_before = |read: &Read| self.acted_at.partition_point(|&pos| pos < read.result);
        reads.chunk_by(move |one, next| actions_before(one) == actions_before(next))
    }

    /// Sums up the reads that are in view now and lie before `cut`.
    pub(super) fn reads_before(&self, branch: &Branch, cut: Pos) -> ReadsCut {
        let mut all = Tokens::ZERO;
        let mut largest_set = Tokens::ZERO;
        let mut turns_to_gather = 0;
        let mut in_use = Tokens::ZERO;
        for set in self.sets_before(branch, cut) {
            let mut set_tokens = Tokens::ZERO;
            for read in set.iter().filter(|read| !read.is_replaced) {
                let tokens = branch.shown_tokens(read.result).times(read.share);
                let idle_turns = branch.replies().len() - branch.turn_of(self.files[read.file].last_touch);
                set_tokens += tokens;
                in_use += tokens.times(0.5_f64.powf(idle_turns as f64 / HALF_LIFE));
            }
            all += set_tokens;
            if set_tokens > largest_set {
                largest_set = set_tokens;
                turns_to_gather = set
                    .chunk_by(|one, next| branch.turn_of(one.result) == branch.turn_of(next.result))
                    .count();
            }
        }
        ReadsCut { at_risk: needed_again(largest_set, all), turns_to_gather, in_use }
    }

    /// Records that the result at `pos` read or changed `path`. Returns the file's index, adding it if it is
    /// new.
    fn touch(&mut self, path: &FilePath, pos: Pos, access: Access) -> usize {
        let file = *self.file_by_path.entry(path.clone()).or_insert(self.files.len());
        if file == self.files.len() {
            self.files.push(File { existed_before: access == Access::Read, ..File::default() });
        }
        self.files[file].last_touch = pos;
        file
    }

    /// Whether `path` is the agent's own notes, so that writing it does not change the project. It may call
    /// them anything, so any Markdown or text file that it wrote without first reading it counts.
    fn is_scratch_note(&self, path: &FilePath, file: usize) -> bool {
        let is_prose = matches!(path.extension(), Some("md" | "txt"));
        path.is_scratch() || (is_prose && !self.files[file].existed_before)
    }

    /// Adds a read of a diff, a revision, a glob or an earlier entry, which counts as a file of its own.
    fn note_unnamed_read(&mut self, result: Pos) {
        let file = self.files.len();
        self.files.push(File { last_touch: result, ..File::default() });
        self.reads.push(Read::new(result, file, Lines::Unknown, 1.0));
    }

    /// Adds the read `new`, which replaces the earlier reads that it contains. Returns how much of it repeats
    /// reads that had been cut: nothing if a read that is still in view holds all of its lines.
    fn note_read(&mut self, branch: &Branch, new: Read) -> Refetched {
        let Self { reads, files, .. } = self;
        let (_, view_start) = branch.view_before(new.result);
        let size = |read: &Read| branch.stored_tokens(read.result).times(read.share);
        let known = &mut files[new.file].reads;
        let earlier = || known.iter().map(|&index| &reads[index]);
        let is_in_view = earlier().any(|old| old.result >= view_start && contains(old.lines, new.lines));
        let was_cut =
            |old: &&Read| !is_in_view && old.result < view_start && may_be_among(new.lines, old.lines);
        let lost: Tokens = earlier().filter(was_cut).map(size).sum();
        // Only a refetch is counted, so that resuming a long session need not tokenise all of it.
        let refetched = earlier()
            .rfind(was_cut)
            .map(|latest| Refetched { tokens: lost.min(size(&new)), origin: latest.result });

        for &index in known.iter() {
            reads[index].is_replaced = contains(new.lines, reads[index].lines);
        }
        known.retain(|&index| !reads[index].is_replaced);
        if known.len() == READS_OF_A_FILE {
            known.remove(0);
        }
        known.push(reads.len());
        reads.push(Read { is_repeat: is_in_view, ..new });
        refetched.unwrap_or_default()
    }

    /// Adds the output of a call that names no file, and gives its size if the same output had been cut.
    fn note_output(&mut self, branch: &Branch, pos: Pos, content: &Content) -> Refetched {
        let text = content.text();
        if text.len() < LEAST_OUTPUT_BYTES {
            return Refetched::default();
        }
        let earlier = self.outputs.insert(FixedState::default().hash_one(&text), pos);
        let (_, view_start) = branch.view_before(pos);
        let cut = earlier.filter(|&earlier| earlier < view_start);
        cut.map(|origin| Refetched { tokens: branch.stored_tokens(pos), origin }).unwrap_or_default()
    }
}

/// What the call behind the tool result at `result` did, read from the entries as first stored.
/// `Branch::activity` follows other extensions' edits, so its cached answer serves only if there are none.
fn as_stored<'a>(branch: &'a Branch, result: Pos, outcome: &ToolOutcome) -> Option<Cow<'a, Activity>> {
    let reply = branch.turn_start(result)?;
    if branch.foreign_edit_of(reply).or(branch.foreign_edit_of(result)).is_none() {
        return branch.activity(result).map(Cow::Borrowed);
    }
    let Body::Message(message) = &branch.entry(reply).body else { return None };
    let call = message.content.calls().find(|call| call.id == outcome.call_id)?;
    Some(Cow::Owned(branch.describe(call, Some(outcome))))
}

/// Whether `outer` is known to hold all of `inner`.
fn contains(outer: Lines, inner: Lines) -> bool {
    match (outer, inner) {
        (Lines::All, _) => true,
        (Lines::Range { first, last }, Lines::Range { first: inner_first, last: inner_last }) => {
            first <= inner_first && inner_last.unwrap_or(u64::MAX) <= last.unwrap_or(u64::MAX)
        }
        _ => false,
    }
}

/// Whether `new` may repeat some of `old`. Hosts cut a long file short and the agent then reads on from
/// there, so an open range after a whole read is taken for the next page.
fn may_be_among(new: Lines, old: Lines) -> bool {
    let is_next_page = matches!((old, new), (Lines::All, Lines::Range { last: None, .. }));
    old.may_overlap(new) && !is_next_page
}
