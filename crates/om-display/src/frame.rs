use crate::line::Line;
use crate::palette::Role;

/// A titled block of rows.
pub(crate) struct Section {
    pub title: Line,
    pub rows: Vec<Line>,
}

/// The panel's border. It holds bands from top to bottom, each of one section or of two side by side.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub width: usize,
}

/// A border and a space on each side.
const EDGES: usize = 4;
/// A border between two spaces.
const DIVIDER: usize = 3;

impl Frame {
    /// The room in a row that holds one section.
    pub fn inner(self) -> usize {
        self.width.saturating_sub(EDGES)
    }

    /// The room for each of two sections side by side.
    pub fn halves(self) -> [usize; 2] {
        let both = self.inner().saturating_sub(DIVIDER);
        [both / 2, both.div_ceil(2)]
    }

    /// Draws the bands from top to bottom, with `hint` in the lower border.
    pub fn draw(self, bands: &[Vec<Section>], hint: Line) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut split_above = false;
        for band in bands {
            let ends = if lines.is_empty() { ['╭', '╮'] } else { ['├', '┤'] };
            let title = |index: usize| band.get(index).map(|section| section.title.clone());
            lines.push(self.rule(ends, split_above, title(0).unwrap_or_default(), title(1)));
            let height = band.iter().map(|section| section.rows.len()).max().unwrap_or(0);
            lines.extend((0..height).map(|row| self.row(band, row)));
            split_above = band.len() > 1;
        }
        lines.push(self.rule(['╰', '╯'], split_above, hint, None));
        lines.into_iter().map(|line| line.fit(self.width)).collect()
    }

    /// A horizontal border between two corners, with the titles of the sections below it. It has a joint in
    /// the middle if there is a `right` title, or if `split_above` says that the band above has two sections.
    fn rule(self, [start, end]: [char; 2], split_above: bool, left: Line, right: Option<Line>) -> Line {
        // A section's room has a space on each side, which the border spans too. So does a title.
        let part = |title: Line, room: usize| {
            let title = padded(title.clip(room.saturating_sub(2)));
            Line::new(Role::Border, '─').then(title).fill(room + 2, Role::Border, "─")
        };
        let [left_room, right_room] = self.halves();
        let middle = if split_above || right.is_some() {
            let joint = match (split_above, &right) {
                (true, Some(_)) => '┼',
                (true, None) => '┴',
                (false, _) => '┬',
            };
            part(left, left_room).and(Role::Border, joint).then(part(right.unwrap_or_default(), right_room))
        } else {
            part(left, self.inner())
        };
        Line::new(Role::Border, start).then(middle).and(Role::Border, end)
    }

    /// The line with row number `row` of each section in `band`, between borders.
    fn row(self, band: &[Section], row: usize) -> Line {
        let rooms = if band.len() > 1 { self.halves() } else { [self.inner(); 2] };
        band.iter().zip(rooms).fold(Line::new(Role::Border, '│'), |line, (section, room)| {
            let cell = section.rows.get(row).cloned().unwrap_or_default().fit(room);
            line.and(Role::Text, ' ').then(cell).and(Role::Text, ' ').and(Role::Border, '│')
        })
    }
}

fn padded(title: Line) -> Line {
    if title.width() == 0 { title } else { Line::new(Role::Text, ' ').then(title).and(Role::Text, ' ') }
}
