use std::borrow::Cow;

use om_session::{Item, Role};

/// The person's own words in `item`: without a skill that the host expanded into it.
pub(crate) fn words<'a>(item: &Item<'a>) -> Option<Cow<'a, str>> {
    if *item.role != Role::User {
        return None;
    }
    let text = item.content.text();
    let own = Skill::split(&text).map(|(_, own)| own.to_owned());
    Some(own.map_or(text, Cow::Owned)).filter(|text| !text.trim().is_empty())
}

/// Instructions that the person loaded, but did not write.
pub(crate) struct Skill<'a> {
    pub(crate) name: &'a str,
    pub(crate) location: &'a str,
    pub(crate) text: &'a str,
}

impl<'a> Skill<'a> {
    /// A message in the form that Pi gives `/skill:name words`, as the skill and the words.
    pub(crate) fn split(message: &'a str) -> Option<(Self, &'a str)> {
        let (name, rest) = message.strip_prefix("<skill name=\"")?.split_once("\" location=\"")?;
        let (location, rest) = rest.split_once("\">\n")?;
        let (text, own) = rest.rsplit_once("\n</skill>")?;
        Some((Self { name, location, text }, own.trim()))
    }
}
