use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::Palette;
use crate::palette::Role;

/// A row of text, in runs that each have a [`Role`]. Colour is added last, so measuring and clipping never
/// meet an escape code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Line(Vec<(Role, String)>);

/// A text from outside is clipped to this, which is more than a row can show.
const MAX_GIVEN_BYTES: usize = 600;

/// A text from outside as one line without control characters, safe to put in a [`Line`].
pub(crate) fn clean(text: &str) -> String {
    let flat = om_text::one_line(text, MAX_GIVEN_BYTES);
    // A leading combining mark would join, and might widen, whatever is drawn before it.
    om_text::printable(&flat).trim_start_matches(|c: char| c.width() == Some(0)).to_owned()
}

impl Line {
    pub fn new(role: Role, text: impl ToString) -> Self {
        Self::default().and(role, text)
    }

    /// Appends `text` in the colour of `role`.
    pub fn and(mut self, role: Role, text: impl ToString) -> Self {
        let text = text.to_string();
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, run)) if *last == role => run.push_str(&text),
            _ => self.0.push((role, text)),
        }
        self
    }

    /// Appends another line.
    pub fn then(self, other: Self) -> Self {
        other.0.into_iter().fold(self, |line, (role, text)| line.and(role, text))
    }

    /// In terminal columns.
    pub fn width(&self) -> usize {
        self.graphemes().map(|(_, grapheme)| grapheme.width()).sum()
    }

    /// At most `width` columns, ending in `…` if anything was cut.
    pub fn clip(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        // The ellipsis takes one column.
        let Some(mut room) = width.checked_sub(1) else { return Self::default() };
        let mut kept = Self::default();
        for (role, grapheme) in self.graphemes() {
            if grapheme.width() > room {
                return kept.and(role, '…');
            }
            room -= grapheme.width();
            kept = kept.and(role, grapheme);
        }
        kept
    }

    // Terminals and both hosts measure a grapheme at a time; `str::width` would narrow Arabic ligatures.
    fn graphemes(&self) -> impl Iterator<Item = (Role, &str)> {
        self.0.iter().flat_map(|(role, text)| text.graphemes(true).map(|grapheme| (*role, grapheme)))
    }

    /// Exactly `width` columns, filled out with `filler`.
    pub fn fill(self, width: usize, role: Role, filler: &str) -> Self {
        let line = self.clip(width);
        let gap = width.saturating_sub(line.width());
        line.and(role, filler.repeat(gap))
    }

    /// Exactly `width` columns: clipped, or filled out with spaces.
    pub fn fit(self, width: usize) -> Self {
        self.fill(width, Role::Text, " ")
    }

    /// Exactly `width` columns with `right` at the far end. It is the left that gets clipped.
    pub fn spread(self, right: Self, width: usize) -> Self {
        let room = width.saturating_sub(right.width());
        self.clip(room.saturating_sub(1)).fit(room).then(right).clip(width)
    }

    pub fn paint(&self, palette: &Palette) -> String {
        self.0.iter().map(|(role, text)| palette.paint(*role, text)).collect()
    }
}
