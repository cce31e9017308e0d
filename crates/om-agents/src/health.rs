use jiff::{SignedDuration, Timestamp};
use om_session::Pos;
use om_tokens::Tokens;

use crate::budget::{LEAST_CHUNK, Size};
use crate::failure::Failure;

/// What one worker's latest jobs mean for its next.
#[derive(Debug)]
pub(crate) struct Health {
    /// Jobs in a row that failed, or whose records never reached the branch.
    setbacks: u32,
    pub(crate) resumes: Option<Timestamp>,
    pub(crate) error: Option<String>,
    /// Where its coverage will end once its last records are appended.
    pub(crate) awaits: Option<Pos>,
    pub(crate) cap: Size,
    /// How much the cap loosens with each success.
    recovery: f64,
}

const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(30);
pub(crate) const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(30);
/// A model's lapse passes, but its real window stays as small as it was.
const RECOVERY_FROM_LAPSE: f64 = 1.5;
const RECOVERY_FROM_OVERFLOW: f64 = 1.02;
/// An overflow shrinks the reply's limit no further than this.
const LEAST_OUTPUT_CAP: Tokens = Tokens(1_024);

impl Health {
    pub(crate) fn is_ready(&self, now: Timestamp) -> bool {
        self.resumes.is_none_or(|at| at <= now)
    }

    /// A host can discard records. Until [`settle`](Self::settle) sees them, a success pauses the worker
    /// as a failure does, or the same chunk would be paid for again and again.
    pub(crate) fn succeed(&mut self, awaits: Option<Pos>, now: Timestamp) {
        self.error = None;
        self.cap = Size {
            material: self.cap.material.times(self.recovery),
            output: self.cap.output.times(self.recovery),
        };
        self.awaits = awaits;
        match awaits {
            Some(_) => self.pause(now),
            None => self.resume(),
        }
    }

    pub(crate) fn settle(&mut self, covered_to: Pos) {
        if self.awaits.take_if(|awaited| covered_to >= *awaited).is_some() {
            self.resume();
        }
    }

    pub(crate) fn fail(&mut self, failure: &Failure, sent: Option<Size>, now: Timestamp) {
        self.error = Some(failure.to_string());
        self.awaits = None;
        self.pause(now);
        let Some(sent) = sent else { return };
        let overflow = failure.is_overflow();
        if overflow {
            self.cap.output = sent.output.times(0.5).max(LEAST_OUTPUT_CAP);
        }
        // A model that loses its way in a long chunk, or is too slow for it, may manage a shorter one.
        if overflow || failure.is_misbehaviour() || *failure == Failure::TimedOut {
            self.cap.material = sent.material.times(0.5).max(LEAST_CHUNK);
            self.recovery = if overflow { RECOVERY_FROM_OVERFLOW } else { RECOVERY_FROM_LAPSE };
        }
    }

    fn pause(&mut self, now: Timestamp) {
        let pause = FIRST_PAUSE.saturating_mul(2_i32.saturating_pow(self.setbacks)).min(LONGEST_PAUSE);
        self.resumes = now.checked_add(pause).ok();
        self.setbacks += 1;
    }

    fn resume(&mut self) {
        (self.setbacks, self.resumes) = (0, None);
    }
}

impl Default for Health {
    fn default() -> Self {
        Self { setbacks: 0, resumes: None, error: None, awaits: None, cap: Size::UNLIMITED, recovery: 1.0 }
    }
}
