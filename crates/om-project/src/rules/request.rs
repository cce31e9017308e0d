//! The request that asks a model for standing rules, and the reading of its answer.

use om_agents::{Request, Response, Tool, Turn};
use om_text::{fenced, gist};
use om_tokens::Tokens;
use serde_json::{Value, json};

use super::prompts::Prompt;
use crate::memory::Item;

const TOOL: &str = "record_rules";
/// An answer needs a few dozen tokens, but some models cannot be kept from reasoning first.
pub(super) const REPLY_TOKENS: Tokens = Tokens(2_000);
/// Enough of a kept rule to tell what it is about.
const KEPT_BYTES: usize = 200;
/// A longer quote is a task or a pasted text.
const QUOTE_BYTES: usize = 600;
/// A reply this short, with no call, is a model's way of saying that it found nothing.
const NOTHING_BYTES: usize = 300;

/// A rule in the answer, whose words are known to be the person's.
pub(super) struct Stated {
    pub(super) item: Item,
    /// The ids of the kept items that it takes the place of.
    pub(super) replaces: Vec<String>,
    /// It only withdraws those items, and is not kept as a rule itself.
    pub(super) lifts: bool,
}

/// Asks for the standing rules in `prompts`. The `kept` items are listed by number, from 1, so that the
/// answer can say which of them a rule replaces.
pub(super) fn request(prompts: &[Prompt], kept: &[Item]) -> Request {
    let mut material = String::new();
    for (number, item) in (1..).zip(kept) {
        material += &format!("Kept rule {number}: {}\n", gist(&item.text, KEPT_BYTES));
    }
    for prompt in prompts {
        material += &format!("Message:\n{}\n", fenced(&prompt.words));
    }
    let rule = json!({
        "type": "object",
        "properties": {
            "quote": {"type": "string"},
            "replaces": {"type": "array", "items": {"type": "integer"}},
            "lifts": {"type": "boolean"},
        },
        "required": ["quote"],
    });
    let parameters = json!({"type": "object", "properties": {"rules": {"type": "array", "items": rule}}, "required": ["rules"]});
    Request {
        system: include_str!("../../prompts/rules.md").trim_end().into(),
        messages: vec![Turn::User(material)],
        tools: vec![Tool { name: TOOL.into(), description: "Record the standing rules.".into(), parameters }],
        max_tokens: REPLY_TOKENS,
    }
}

/// The rules in `response` whose words are in one of `prompts`, oldest first. `None` if the response is cut
/// off, failed or is not in the form that was asked for.
pub(super) fn read(response: &Response, prompts: &[Prompt], kept: &[Item]) -> Option<Vec<Stated>> {
    // Hosts close cut-off JSON, so half a quote would look whole.
    if response.stop.is_unfinished() {
        return None;
    }
    let calls: Vec<_> = response.content.calls().filter(|call| call.name == TOOL).collect();
    if calls.is_empty() {
        let text = response.content.text();
        // A text that names the tool's `quote` argument is taken for a call that was written out as text.
        let says_none = !text.trim().is_empty() && text.len() <= NOTHING_BYTES && !text.contains("quote");
        return says_none.then(Vec::new);
    }
    let mut stated = Vec::new();
    for call in calls {
        let rules = match &call.arguments()["rules"] {
            // Small models send the list as a string of JSON.
            Value::String(list) => serde_json::from_str(list).ok()?,
            list => list.as_array()?.clone(),
        };
        stated.extend(rules.iter().filter_map(|rule| verified(rule, prompts, kept)));
    }
    stated.sort_by_key(|rule| rule.item.stated);
    Some(stated)
}

/// One `rule` of the answer, credited to the latest of `prompts` that holds its quote. `None` if none does,
/// or the quote is too long.
fn verified(rule: &Value, prompts: &[Prompt], kept: &[Item]) -> Option<Stated> {
    let quote = rule["quote"].as_str().filter(|quote| quote.len() <= QUOTE_BYTES)?;
    let (prompt, text) =
        prompts.iter().rev().find_map(|prompt| Some((prompt, find_quote(quote, &prompt.words)?)))?;
    let numbers = rule["replaces"].as_array().into_iter().flatten().filter_map(Value::as_u64);
    let replaces = numbers.filter_map(|number| kept.get((number as usize).checked_sub(1)?)).map(Item::id);
    Some(Stated {
        item: Item {
            text,
            stated: Some(prompt.at),
            source: Some(prompt.source.clone()),
            is_local: prompt.is_local,
        },
        replaces: replaces.collect(),
        lifts: rule["lifts"] == true,
    })
}

/// The words of `text` that `quote` repeats, as `text` spells them. Models change the case of the first
/// letter, the line breaks, the apostrophes and the punctuation at the end.
fn find_quote(quote: &str, text: &str) -> Option<String> {
    let plain =
        |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase().replace('’', "'");
    let wanted: Vec<String> = quote.split_whitespace().map(plain).collect();
    if wanted.iter().all(String::is_empty) {
        return None;
    }
    let words: Vec<&str> = text.split_whitespace().collect();
    let plain_words: Vec<String> = words.iter().copied().map(plain).collect();
    match plain_words.windows(wanted.len()).position(|window| window == wanted) {
        Some(start) => Some(words[start..start + wanted.len()].join(" ").trim_end_matches([',', ';']).into()),
        // A script without spaces has no words to compare.
        None => (!quote.is_ascii() && text.contains(quote.trim())).then(|| quote.trim().replace('\n', " ")),
    }
}
