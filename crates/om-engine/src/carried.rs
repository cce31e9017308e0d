//! Hidden messages that take across a compaction what its summary cannot hold.

use om_compact::{late_memory_text, memory_text};
use om_session::{Block, Body, Compaction, Content, Item, Json, Message, Pos, Role};
use om_tokens::{Tokens, count};
use serde_json::json;

use crate::turn::hidden;
use crate::{CompactionNote, Engine, HOST_SUMMARY, HostRule, Observation};

/// The kind of the message that repeats the running task's images. The hosts' summary is text only.
pub(crate) const IMAGES: &str = "om.images";
/// The kind of the message that takes the memory past a summary that the host wrote.
const MEMORY: &str = "om.memory";
/// The kind of the message with the observations that came too late for a summary.
const LATE_MEMORY: &str = "om.late-memory";

/// Carried messages take at most this share of what the window has left. The rest stays free for the work.
const SHARE_OF_FREE_WINDOW: f64 = 0.5;

/// Whether `role` is that of a hidden message of the kind `wanted`.
pub(crate) fn is_of_kind(role: &Role, wanted: &str) -> bool {
    matches!(role, Role::Injected { kind } if kind == wanted)
}

/// Whether `role` is that of any of the messages above.
pub(crate) fn is_carried(role: &Role) -> bool {
    [IMAGES, MEMORY, LATE_MEMORY].iter().any(|kind| is_of_kind(role, kind))
}

impl Engine {
    /// A hidden message that repeats the running task's images from before `cut`. If they do not all fit in
    /// `free` tokens, the newest messages' come first. `None` if there are none to repeat.
    fn carried_images(&mut self, cut: Pos, free: Tokens) -> Option<Message> {
        let task_budget = self.room().task;
        let branch = self.branch();
        let kept_copies = branch.sources(cut..branch.len()).filter(|item| is_of_kind(item.role, IMAGES));
        let labels_in_view: String = kept_copies.map(|copy| copy.content.text()).collect();
        let before_cut = self.derived.progress.task().iter().filter(|&&pos| pos < cut);
        let task = before_cut.filter_map(|&pos| branch.source(pos));
        let task: Vec<_> = task.filter(|item| !is_of_kind(item.role, IMAGES)).collect();
        // The summary repeats the task's text, and the images get what that leaves of the task's budget.
        let text_tokens =
            |item: &Item| branch.source_tokens(item.pos) - Tokens::IMAGE.times(item.content.images() as f64);
        let image_budget = (task_budget - task.iter().map(text_tokens).sum()).min(free);
        let mut images_left = (image_budget.0 / Tokens::IMAGE.0) as usize;

        let mut blocks = Vec::new();
        for item in task.iter().rev() {
            // The host finds an image by its place in the stored message, which an edit may have changed.
            let has_lost_images =
                branch.shown(item.pos).is_none_or(|shown| shown.content.images() < item.content.images());
            let is_withheld = has_lost_images
                || branch.foreign_edit_of(item.pos).is_some()
                || self.ledger().is_forgotten(item.id.as_str());
            let images = item.content.images().min(images_left);
            if images > 0 && !is_withheld && !labels_in_view.contains(&label(item)) {
                images_left -= images;
                blocks.splice(0..0, [Block::text(label(item))].into_iter().chain(image_blocks(item, images)));
            }
        }
        (!blocks.is_empty())
            .then(|| Message { role: Role::Injected { kind: IMAGES.into() }, content: Content(blocks) })
    }

    /// The hidden message that repeats the task's images which `compaction` cuts. The compaction is one of
    /// ours, and is about to be stored.
    pub(crate) fn images_cut_by(&mut self, compaction: &Compaction) -> Option<Body> {
        let cut = compaction.first_kept.as_ref().and_then(|id| self.branch().position(id.as_str()));
        let free = self.free_beside(CompactionNote::of(compaction)?.after);
        self.carried_images(cut.unwrap_or(self.branch().len()), free).map(Body::Message)
    }

    /// How many tokens, by our count, may be added to a request whose size by the provider's count is
    /// `context`.
    fn free_beside(&mut self, context: Tokens) -> Tokens {
        let view = self.view(&[]);
        let calibration = self.derived.meter.measure(&view).calibration;
        calibration.to_ours((self.triggers().usable_window() - context).times(SHARE_OF_FREE_WINDOW))
    }

    /// The hidden messages, of memory and of images, to store before the host's model writes a summary. That
    /// model may leave the memory out whatever it is told. The host's cut is not known yet, so all the task's
    /// images count as cut.
    pub(crate) fn carried_past_the_host(&mut self) -> Vec<Body> {
        let latest = self.branch().view().next_back();
        // The host's last compaction failed, and the messages that were stored for it are still the newest.
        if latest.is_some_and(|item| is_of_kind(item.role, MEMORY) || is_of_kind(item.role, IMAGES)) {
            return Vec::new();
        }
        let view = self.view(&[]);
        let kept = view.message_tokens().min(HostRule::new(&self.host, self.window()).keeps);
        let free = self.free_beside(self.derived.meter.measure(&view).overhead + HOST_SUMMARY + kept);
        let budget = self.room().summary.min(self.settings.memory.observations_pool_max_tokens).min(free);
        let memory = memory_text(self.branch(), self.ledger(), budget).filter(|_| !self.host.other_memory);
        let images =
            self.carried_images(self.branch().len(), free - memory.as_deref().map_or(Tokens::ZERO, count));
        memory.map(|text| hidden(MEMORY, &text)).into_iter().chain(images.map(Body::Message)).collect()
    }

    /// The hidden message with the observations that came too late for the latest compaction, if the agent has
    /// not had them yet. A limit does not wait for the observer, and the next summary may be far off.
    pub(crate) fn late_memory(&mut self) -> Option<Body> {
        if self.untold_observations().is_empty() {
            return None;
        }
        let view = self.view(&[]);
        let free = self.free_beside(self.derived.meter.measure(&view).context);
        let pool = self.settings.memory.observations_pool_max_tokens;
        let budget = (self.room().summary - view.summary()).min(pool).min(free);
        let text = late_memory_text(self.branch(), self.ledger(), self.untold_observations(), budget)?;
        Some(hidden(LATE_MEMORY, &text))
    }

    /// The observations on what the latest compaction cut that neither it nor a later message has shown.
    pub(crate) fn untold_observations(&self) -> Vec<&Observation> {
        if self.host.other_memory {
            return Vec::new();
        }
        let branch = self.branch();
        let (Some(compaction), cut) = branch.view_before(branch.len()) else { return Vec::new() };
        let recorded_after = |since| self.ledger().late_observations(branch, since, cut);
        let late = recorded_after(compaction);
        // Usually there are none, and the view need not be searched.
        if late.is_empty() {
            return late;
        }
        let holds_memory = |item: &Item| is_of_kind(item.role, LATE_MEMORY) || is_of_kind(item.role, MEMORY);
        let told = branch.sources(compaction..branch.len()).rfind(holds_memory);
        told.map_or(late, |message| recorded_after(message.pos))
    }
}

/// The text that stands before the repeated images of `item`. It also shows that they are in view already.
fn label(item: &Item) -> String {
    format!(
        "The images of the user's message [{}] again, since a summary holds none. This is no new request.",
        item.id
    )
}

/// The first `count` images of `item`, each followed by its data. Pi and oh-my-pi keep the data to themselves,
/// so there it is the image's place: `{"imageOf": id, "index": n}`.
fn image_blocks(item: &Item, count: usize) -> impl Iterator<Item = Block> {
    let blocks = &item.content.0;
    let places = (0..blocks.len()).filter(|&index| blocks[index] == Block::Image);
    places.take(count).flat_map(|index| {
        let data = match blocks.get(index + 1) {
            Some(data @ Block::Native(_)) => data.clone(),
            _ => Block::Native(Json::of(&json!({"imageOf": item.id, "index": index}))),
        };
        [Block::Image, data]
    })
}
