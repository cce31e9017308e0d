//! The line that says what a quoted text is.

use om_session::{Block, Item};

use crate::archive::Archive;
use crate::found::ImageRef;
use crate::piece::{Piece, PieceKind, result_or_failure};

/// How much of a call is repeated in the label of its result.
const CALL_BYTES: usize = 80;
/// The `images_returned` of an answer that is text alone.
pub(crate) const NO_IMAGES: usize = 0;

/// The id of `piece` in brackets, and its [`description`].
pub(crate) fn label(piece: &Piece<'_>, archive: &Archive<'_>, images_returned: usize) -> String {
    format!("[{}] {}", archive.shown_id(piece.id), description(piece, archive, images_returned))
}

/// The turn of `piece` and what it is; for a result also its call, and for a call where its result is.
/// `images_returned` is how many of its images the answer includes.
pub(crate) fn description(piece: &Piece<'_>, archive: &Archive<'_>, images_returned: usize) -> String {
    let (item, more) = match piece.kind {
        PieceKind::Thinking(item) => (item, String::new()),
        PieceKind::Text(item) => {
            let call = archive.call_of(item.pos).map(|call| {
                format!(
                    " {:?}, called in [{}]",
                    call.gist(archive.branch, CALL_BYTES),
                    archive.shown_id(call.id)
                )
            });
            (item, call.unwrap_or_default() + &remarks(item, archive, images_returned))
        }
        PieceKind::Call(item, call) => match archive.result_of(item.pos, &call.id) {
            Some(result) => (
                item,
                format!(", {} in [{}]", result_or_failure(result), archive.shown_id(result.id.as_str())),
            ),
            None => (item, ", no result".into()),
        },
        _ => return piece.kind_in_words(),
    };
    format!("turn {}, {}{more}", archive.branch.turn_of(item.pos), piece.kind_in_words())
}

/// The images of the message whose text `piece` is. After another extension's edit there are none,
/// since the stored message may hold images that the edit took out.
pub(crate) fn images(piece: &Piece<'_>, archive: &Archive<'_>) -> Vec<ImageRef> {
    match piece.kind {
        PieceKind::Text(item) if archive.branch.foreign_edit_of(item.pos).is_none() => {
            let blocks = item.content.0.iter().enumerate().filter(|(_, block)| matches!(block, Block::Image));
            blocks.map(|(block, _)| ImageRef { entry: item.id.clone(), block }).collect()
        }
        _ => Vec::new(),
    }
}

/// What the text of `item` would not tell, such as that it is unfinished or has images. Each follows a comma.
fn remarks(item: Item<'_>, archive: &Archive<'_>, images_returned: usize) -> String {
    let remarks = [
        (item.reply().is_some_and(|reply| reply.stop.is_unfinished()), ", unfinished"),
        (item.outcome().is_some_and(|outcome| outcome.pruned), ", pruned by the host"),
        (archive.branch.foreign_edit_of(item.pos).is_some(), ", as another extension edited it"),
        (images_returned > 0, ", its images follow the text"),
        (item.content.images() > images_returned, ", images not shown"),
    ];
    remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect()
}
