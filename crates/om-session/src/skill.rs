/// A skill, or `@` files, that the host expanded into a user's message. The person loaded it, but did
/// not write it.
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
        let forms = [("<skill name=\"", "</skill>"), ("<file name=\"", "</file>")];
        let (_, closing) = forms.into_iter().find(|(opening, _)| text.starts_with(opening))?;
        // Split at the last closing tag. Otherwise a skill that holds one could pass its text off as the
        // person's.
        let (whole, words) = text.rsplit_once(closing)?;
        let tag = whole.lines().next()?;
        let whole = whole.strip_suffix('\n').unwrap_or(whole);
        Some(Self { tag, whole, words: words.trim() })
    }
}
