use serde::Deserialize;

/// The escape code that starts each colour: `theme.getFgAnsi(name)` in Pi and omp, which both have these
/// names. The default is plain, with no codes at all.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Palette {
    /// Titles, the gauge and the chart.
    pub accent: String,
    /// Labels and axes.
    pub muted: String,
    /// Savings.
    pub success: String,
    /// Compactions, switches and faults.
    pub warning: String,
    /// Losses, and a context beyond its window.
    pub error: String,
    /// The frame.
    pub border: String,
}

/// Which of the [`Palette`]'s colours a text is drawn in. `Text` is the terminal's default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Text,
    Accent,
    Muted,
    Success,
    Warning,
    Error,
    Border,
}

/// Ends a colour, and the faintness that Pi's themes may add to one. It leaves the host's background as it
/// is.
const RESET: &str = "\x1b[22;39m";

impl Palette {
    /// The terminal's own colours, for when there is no host.
    pub fn ansi() -> Self {
        let [red, green, yellow, cyan, grey] = [31, 32, 33, 36, 90].map(|code| format!("\x1b[{code}m"));
        Self { accent: cyan, muted: grey.clone(), success: green, warning: yellow, error: red, border: grey }
    }

    pub(crate) fn paint(&self, role: Role, text: &str) -> String {
        let start = match role {
            Role::Text => "",
            Role::Accent => &self.accent,
            Role::Muted => &self.muted,
            Role::Success => &self.success,
            Role::Warning => &self.warning,
            Role::Error => &self.error,
            Role::Border => &self.border,
        };
        if start.is_empty() { text.to_owned() } else { format!("{start}{text}{RESET}") }
    }
}
