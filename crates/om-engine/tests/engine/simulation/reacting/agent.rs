//! Agents that react: before each step they fetch what the step needs and they cannot see.

use std::ops::Range;

/// What an agent is asked to do, and how it goes about it.
#[derive(Clone, Copy, Debug)]
pub struct Agent {
    pub job: Job,
    /// The files that the job is about.
    pub files: usize,
    /// The size of each.
    pub file_tokens: u64,
    /// How many files it fetches in one turn.
    pub batch: usize,
    /// It reads with `cat -n`.
    pub uses_the_shell: bool,
    /// How many changes it makes, if its job has any.
    pub changes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// Needs all the files at once, and then answers.
    Read,
    /// The same, but writes a note after each batch.
    ReadWithNotes,
    /// The same as `Read`, after an unrelated task in the same run.
    BuildThenRead,
    /// Each change needs its own file and two that all changes share. The person speaks every 25 changes.
    Build,
    /// Each change needs all the files.
    Refactor,
    /// Answers with all the files in view, and is then asked four times to fix some of them.
    ReviewThenFix,
}

pub enum Step {
    Prompt,
    /// The files that must be in view for the next step.
    Need(Vec<usize>),
    Change(usize),
    Note,
    Test,
    Answer,
}

const SHARED_FILES: Range<usize> = 0..2;
const CHANGES_PER_PROMPT: usize = 25;
const FIXING_PROMPTS: usize = 4;

impl Agent {
    pub fn steps(&self) -> Vec<Step> {
        let all = || Step::Need((0..self.files).collect());
        let mut steps = vec![Step::Prompt];
        match self.job {
            Job::Read => steps.push(all()),
            Job::ReadWithNotes => {
                for read in (self.batch..self.files).step_by(self.batch) {
                    steps.extend([Step::Need((0..read).collect()), Step::Note]);
                }
                steps.push(all());
            }
            Job::BuildThenRead => {
                steps.extend((0..self.changes).flat_map(|change| build(self.files + change / 4, change)));
                steps.push(all());
            }
            Job::Build => {
                for change in 0..self.changes {
                    if change > 0 && change % CHANGES_PER_PROMPT == 0 {
                        steps.extend([Step::Answer, Step::Prompt]);
                    }
                    steps.extend(build(change * self.files / self.changes, change));
                }
            }
            Job::Refactor => {
                steps.extend((0..self.changes).flat_map(|change| [all(), Step::Change(change % self.files)]));
            }
            Job::ReviewThenFix => {
                steps.push(all());
                for prompt in 0..FIXING_PROMPTS {
                    let to_fix: Vec<_> = (prompt..self.files).step_by(FIXING_PROMPTS).collect();
                    steps.extend([Step::Answer, Step::Prompt]);
                    for change in 0..self.changes.div_ceil(FIXING_PROMPTS) {
                        let file = to_fix[change % to_fix.len()];
                        steps.extend([Step::Need(to_fix.clone()), Step::Change(file)]);
                    }
                    steps.push(Step::Test);
                }
            }
        }
        steps.push(Step::Answer);
        steps
    }
}

/// One change, with the tests run after every third.
fn build(file: usize, change: usize) -> impl Iterator<Item = Step> {
    let mut needs: Vec<_> = SHARED_FILES.chain([file]).collect();
    needs.dedup();
    [Step::Need(needs), Step::Change(file)].into_iter().chain((change % 3 == 2).then_some(Step::Test))
}
