use std::borrow::Cow;

use om_session::{Item, Role, Skill};

/// The person's own words in `item`: without a skill that the host expanded into it.
pub(crate) fn words<'a>(item: &Item<'a>) -> Option<Cow<'a, str>> {
    if *item.role != Role::User {
        return None;
    }
    let text = item.content.text();
    let own = Skill::read(&text).map(|skill| skill.words.to_owned());
    Some(own.map_or(text, Cow::Owned)).filter(|text| !text.trim().is_empty())
}
