/// A skill that Pi expanded into a user's message. The person loaded it, but did not write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skill<'a> {
    /// The opening tag, with its name and location.
    pub tag: &'a str,
    /// The tag and the instructions.
    pub whole: &'a str,
    /// What the person typed after the skill's name.
    pub words: &'a str,
}

impl<'a> Skill<'a> {
    /// The skill in the text of a user's message, if there is one.
    pub fn read(text: &'a str) -> Option<Self> {
        let tag = text.starts_with("<skill name=\"").then(|| text.lines().next())??;
        // The last closing tag, or a skill could put words in the person's mouth.
        let (whole, words) = text.rsplit_once("\n</skill>")?;
        Some(Self { tag, whole, words: words.trim() })
    }
}
